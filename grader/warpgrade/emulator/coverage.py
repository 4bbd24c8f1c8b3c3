"""Tells valid CUDA that the emulator cannot run from code that no compiler would accept."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from warpgrade.emulator.tokens import lex

# Starts the text of a static_assert; the feature's name follows.
NEEDS_GPU_MARKER = "WARPGRADE_NEEDS_GPU: "
CUDA_NAMES = Path(__file__).with_name("cuda_names.txt")


@dataclass(frozen=True)
class _Library:
    feature: str
    headers: str
    names: str


_LIBRARIES = (
    _Library("tensor cores", r"mma\.h", r"nvcuda|wmma"),
    _Library("CUB", r"cub/.*", r"cub"),
    _Library("Thrust", r"thrust/.*", r"thrust"),
    _Library("libcu++", r"cuda/.*|nv/target|cuda_awbarrier.*", r"cuda|nvcuda|NV_\w+|__mbarrier\w+"),
    _Library(
        "16-bit or narrower floating point",
        r"cuda_(fp\d+|bf16)\.h(pp)?|mma\.h",
        r"(__)?(half2?|nv_\w+|h[a-z0-9_]+)|\w*(half|bfloat16)\w*",
    ),
    _Library("cuBLAS", r"cublas\w*\.h", r"cublas\w+|CUBLAS_\w+"),
    _Library("cuFFT", r"cufft\w*\.h", r"cufft\w+|CUFFT_\w+"),
    _Library("cuRAND", r"curand\w*\.h", r"curand\w*|CURAND_\w+"),
    _Library("NVTX", r"nvtx3/.*|nvToolsExt\.h", r"nvtx\w+"),
    _Library("the driver API", r"cudaTypedefs\.h", r"PFN_cu\w+"),
)
_FEATURES = (
    ("thread block clusters", r"(?i).*cluster.*"),
    ("textures or surfaces", r"(tex|surf)(\dD|Cube).*|cuda.*(Texture|Surface|Array|Channel).*"),
    ("CUDA graphs", r"cuda.*(Graph|Capture).*"),
)

_ERROR = re.compile(r"^[^\s|][^\n|]*?:\d+:\d+: (?:fatal )?error: (.*)", re.MULTILINE)
_MISSING_NAME = re.compile(
    r"'(\w+)' (?:was not declared|has not been declared|does not name|is not a (?:member|namespace)"
    r"|in namespace '\w+' does not name)"
    r"|there are no arguments to '(\w+)'"
    r"|cuda(?:DeviceProp|FuncAttributes)'\}? has no member named '(\w+)'"
)
_GRID_SYNC = re.compile(r"cooperative_groups::grid_group'\}? has no member named '(sync|is_valid)'")
# g++ reads these attributes as the start of a declaration, and does not name them as missing.
_ATTRIBUTES = ("__cluster_dims__", "__block_size__")


def is_gpu_only_header(header: str) -> bool:
    return any(re.fullmatch(library.headers, header) for library in _LIBRARIES)


def needs_gpu(source_text: str, compiler_output: str) -> str | None:
    """Why a file that the emulator could not compile needs a GPU, or None if it is just wrong.

    Only what the compiler stumbled on counts, so comments, strings and dead branches do not.
    """
    feature = _first_missing_feature(source_text, compiler_output)
    return feature and f"It uses {feature}, which the emulator does not support."


def _first_missing_feature(source_text: str, compiler_output: str) -> str | None:
    lexed = lex(source_text)
    headers = {header for header, _ in lexed.includes()}
    included = [
        library
        for library in _LIBRARIES
        if any(re.fullmatch(library.headers, header) for header in headers)
    ]
    attribute_lines = {
        source_text.count("\n", 0, token.start) + 1
        for token in [each for each in lexed.code.tokens if each.text in _ATTRIBUTES][:100]
    }
    for error in _ERROR.finditer(compiler_output):
        message = error[1]
        if NEEDS_GPU_MARKER in message:
            return message.partition(NEEDS_GPU_MARKER)[2][:80]
        if _GRID_SYNC.search(message):
            return "a barrier across the whole grid"
        if any(f":{line}:" in error[0] for line in attribute_lines):
            return "thread block clusters"
        if missing := _MISSING_NAME.search(message):
            name = missing[missing.lastindex or 0]
            if feature := _feature_of(name, included):
                return feature
    return None


def _feature_of(name: str, included: list[_Library]) -> str | None:
    for library in included:
        if re.fullmatch(library.names, name):
            return library.feature
    if name not in _cuda_names():
        return None
    family = next((feature for feature, names in _FEATURES if re.fullmatch(names, name)), None)
    return f"{family} (`{name}`)" if family else f"`{name}`"


@functools.cache
def _cuda_names() -> frozenset[str]:
    lines = CUDA_NAMES.read_text(encoding="utf-8").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())
