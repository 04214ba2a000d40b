# The programs that `./dev interop` compares with. ONNX and its runtime come from their makers' own
# wheels, of which the first holds the conformance tests.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - numpy==2.6.0
      - onnx==1.24.0
      - onnx-ir==1.2.0 # for the quantiser of blocks
      - onnxruntime==1.32.0
      - safetensors==0.8.0
