name: revdarts-bench-train
channels:
  - conda-forge
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - pytorch=2.10.0=cpu_mkl*
  - h5py=3
