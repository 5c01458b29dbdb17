name: revdarts-bench-search
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - cxx-compiler=2.0.0  # for torch.compile
