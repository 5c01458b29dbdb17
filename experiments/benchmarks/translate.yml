name: revdarts-bench-translate
channels:
  - conda-forge
dependencies:
  - python=3.12
  - h5py=3
  - pip
  - pip:
      - ctranslate2==4.9.5
      - sentencepiece==0.2.1
