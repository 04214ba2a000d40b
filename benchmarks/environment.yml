# The peers that `./dev bench` compares with. They come from their makers' own wheels:
# conda-forge's builds of the two need different releases of Abseil.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - gxx=15.3 # torch.compile generates C++
  - pip
  - pip:
      - torch==2.14.1
      - jax==0.10.2
      - matplotlib==3.11.2
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - huggingface_hub==2.8.0
      - safetensors==0.8.0
      - transformers==5.27.1
