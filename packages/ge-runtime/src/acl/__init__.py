"""A stand-in for pyACL, the module that inference scripts load and run `.om` files with.

Handles and pointers are plain integers, and pointers are real addresses. No call raises. Most give
a code `ret`, last among their results, which is 0 for success; their annotations leave it out.
`get_recent_err_msg` says what went wrong.
"""

from typing import NoReturn as _NoReturn

from acl import mdl, media, rt, util
from acl._buffers import (
    create_data_buffer,
    destroy_data_buffer,
    get_data_buffer_addr,
    get_data_buffer_size,
    get_data_buffer_size_v2,
    update_data_buffer,
)
from acl._process import app_log, finalize, get_soc_name, get_version, init
from acl._status import get_recent_err_msg
from acl._tensor_descs import (
    create_tensor_desc,
    data_type_size,
    destroy_tensor_desc,
    get_tensor_desc_dim,
    get_tensor_desc_dim_v2,
    get_tensor_desc_element_count,
    get_tensor_desc_format,
    get_tensor_desc_num_dims,
    get_tensor_desc_size,
    get_tensor_desc_type,
)

__all__ = [
    "app_log",
    "create_data_buffer",
    "create_tensor_desc",
    "data_type_size",
    "destroy_data_buffer",
    "destroy_tensor_desc",
    "finalize",
    "get_data_buffer_addr",
    "get_data_buffer_size",
    "get_data_buffer_size_v2",
    "get_recent_err_msg",
    "get_soc_name",
    "get_tensor_desc_dim",
    "get_tensor_desc_dim_v2",
    "get_tensor_desc_element_count",
    "get_tensor_desc_format",
    "get_tensor_desc_num_dims",
    "get_tensor_desc_size",
    "get_tensor_desc_type",
    "get_version",
    "init",
    "mdl",
    "media",
    "rt",
    "update_data_buffer",
    "util",
]


def __getattr__(name: str) -> _NoReturn:
    is_device_only = name in ("himpi", "op", "blas", "prof")
    reason = ": it needs an Ascend device, and this acl runs models on the CPU" * is_device_only
    raise AttributeError(f"module 'acl' has no attribute {name!r}{reason}")
