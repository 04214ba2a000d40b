package:
  name: tapeless
  version: ${{ env.get("TAPELESS_VERSION") }}

source:
  path: ..

build:
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DTAPELESS_BUILD_TESTS=OFF -DTAPELESS_BUILD_MPI=OFF
    - cmake --build build --parallel $CPU_COUNT --target tapeless_cli
    - cmake --install build

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
  host:
    - cli11 2.7.*
    - libabseil 20260526.*
    - libhwy 1.4.*
    - libprotobuf 7.35.*
    - libzip 1.12.*
    - nlohmann_json 3.12.*
    - onednn 3.13.* omp*
    - openblas ==0.3.34 openmp*
    - zlib 1.3.*
  run:
    - libopenblas * openmp*
    - onednn * omp*

# packaging/check also builds a program against the package.
tests:
  - script: tapeless --version

about:
  summary: A define-then-run autodiff engine for the CPU
  license: Apache-2.0
  license_file: LICENSE
