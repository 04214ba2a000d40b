"""The workloads, and the peers that have each."""

from typing import NamedTuple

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
    "stft_loss": EVERY_PEER,
    "spectral_solver": (EAGER, JAX),
    "sparse_laplacian": (EAGER, JAX),
    "hierarchical_gamma": EVERY_PEER,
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


class Served(NamedTuple):
    """A workload of served_models.py."""

    model: str
    peers_model: str
    requests: str
    tolerance: float  # for the distance between the two results, over the size of the peer's


def served(model: str, requests: str, tolerance: float = 1e-3) -> Served:
    return Served(f"{model}.onnx", f"{model}.onnx", f"{requests}.npz", tolerance)


# Where a model quantises its activations, a last bit moves some of them by a whole step. The last
# three rows compare different roundings of one model.
SERVED_MODELS = {
    "minilm_varying": served("minilm", "sentences"),
    "minilm_quantized": served("minilm_quantized", "sentences", 0.1),
    "kokoro": served("kokoro", "kokoro_phrases"),
    "kokoro_quantized": served("kokoro_quantized", "kokoro_phrases", 0.1),
    "piper": served("piper", "piper_phrases"),
    "smollm": served("smollm", "conversation"),
    "smollm_nbits": served("smollm_nbits", "conversation", 0.1),
    "smollm_int8": Served("smollm_int8.tlg", "smollm.onnx", "conversation.npz", 0.1),
    "smollm_int4": Served("smollm_int4.tlg", "smollm_nbits.onnx", "conversation.npz", 0.6),
}
