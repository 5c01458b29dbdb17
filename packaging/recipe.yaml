# For rattler-build; see docs/building.md. The libraries' versions are those of environment.yml.
package:
  name: revdarts
  version: 0.1.0

source:
  path: ..

build:
  script:
    - plotly=$(python -c "import plotly; print(plotly.__path__[0])")/package_data/plotly.min.js
    - cmake -B build -G Ninja $CMAKE_ARGS -DCMAKE_PREFIX_PATH="$PREFIX" -DPLOTLY_JS="$plotly" -DREVDARTS_TESTS=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --prefix "$PREFIX"

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake 4.4.*
    - ninja 1.13.*
    - plotly 7.1.*
  host:
    - libtorch 2.14.1.* cpu_mkl*
    - onednn 3.13.* omp*
    - libhwy 1.4.*
    - tbb-devel 2023.1.*
    - libboost-devel 1.91.*
    - hdf5 2.2.* nompi*
    - highfive 3.3.*
    - libprotobuf 7.35.1.*
    - libsentencepiece 0.2.1.*
    - icu 78.*
    - zlib 1.3.*
    - xxhash 0.8.*
    - fmt 12.1.*
    - nlohmann_json 3.12.*
    - indicators 2.3.*
    - mimalloc 3.4.*
    - mpich 5.0.*
  run:
    - onednn * omp*  # it must share LibTorch's threads

tests:
  - script:
      - seq 200 > numbers
      - revdarts run --train numbers numbers --steps 4 --width 24 --out run
      - test "$(echo 12 | revdarts translate run | wc -l)" = 1
      - mpiexec -n 2 revdarts retrain --data run/corpus.h5 --genotype multi30k-searched --steps 2 --out ranks

about:
  summary: Differentiable architecture search on sequence models, over reversible layers
