"""The workloads, and the peers that have each."""

EAGER, COMPILED, JAX = "PyTorch eager", "`torch.compile`", "JAX"
EVERY_PEER = (EAGER, COMPILED, JAX)

WORKLOADS: dict[str, tuple[str, ...]] = {
    "mlp_small": EVERY_PEER,
    "mlp_wide": EVERY_PEER,
    "varying_batch": (EAGER,),
    "latency": EVERY_PEER,
    "cell_loop": EVERY_PEER,
    "lstm": (EAGER,),
    "transformer": EVERY_PEER,
    "llama": (EAGER, COMPILED),
    "decode": (EAGER, JAX),
    "recommender": (EAGER, JAX),
    "graph_net": EVERY_PEER,
    "lenet": (EAGER,),
    "resnet": EVERY_PEER,
    "mobilenet": (EAGER,),
    "unet": (EAGER,),
    "wavenet": (EAGER,),
    "pendulums": (EAGER, JAX),
    "stencil": (EAGER, JAX),
    "nbody": EVERY_PEER,
    "pinn": EVERY_PEER,
    "potential": (EAGER, JAX),
    "likelihood": EVERY_PEER,
    "kalman": (EAGER, JAX),
    "gaussian_process": (EAGER, JAX),
    "hessian": (EAGER, JAX),
    "per_sample": EVERY_PEER,
}

# Those of natural_forms.cc, which JAX has too.
NATURAL_FORMS = (
    "tall_jacobian",
    "many_hessians",
    "cart_poles",
    "determinants",
    "scatter_sub",
    "nearest_centres",
    "image_by_image",
    "ensemble",
    "trajectories",
    "normals",
    "large_table",
)

IMPORTED_MODELS = ("minilm", "resnet18")  # Those of onnx_models.py.
