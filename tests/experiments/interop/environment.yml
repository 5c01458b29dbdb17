name: revdarts-interop
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytest=9
  - pytorch=2.14.1=cpu_mkl*
  - firefox=157
  - geckodriver=0.37
  # Firefox's package leaves these to the system.
  - gtk3=3.24
  - alsa-lib=1.2
  - pip
  - pip:
      - safetensors==0.8.*
      - selenium==4.*
      - sentencepiece==0.2.*
      - tensorboard==2.*
