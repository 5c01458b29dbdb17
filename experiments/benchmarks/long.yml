name: revdarts-bench-long
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - pip
  - pip:
      - reformer-pytorch==1.4.4
