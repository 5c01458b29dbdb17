name: revdarts-bench-memory
channels:
  - conda-forge
dependencies:
  - python=3.12
  - matplotlib-base=3
