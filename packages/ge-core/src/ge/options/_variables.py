"""Every environment variable that the engine and its own plugins read, with what it does."""

from typing import NamedTuple


class Variable(NamedTuple):
    name: str
    values: str
    help: str
    default: str = ""


# fmt: off
VARIABLES = (
    Variable("GE_NUM_THREADS", "N", "the number of threads that a run may use",
             default="the CPUs that affinity and the cgroup's quota allow"),
    Variable("GE_CPU_TARGET", "avx512|avx2|sse2",
             "use no more than these instructions, for instance to build for an older machine",
             default="all that this CPU has"),
    Variable("GE_CHECK_MEMORY", "0|1", "1: a kernel that reaches outside a buffer is an error",
             default="0"),
    Variable("OP_NO_REUSE_MEM", "NAME,...",
             "names or types of nodes whose results get buffers of their own"),

    Variable("GE_CACHE_DIR", "FOLDER", "the compile cache is the folder compiled/ under this",
             default="ge in the user's cache folder"),
    Variable("GE_CACHE_MB", "N", "the size of the compile cache in MiB; 0 turns it off",
             default="4096"),

    Variable("ASCEND_GE_PY_PASS_PATH", "PATHS", "Python files and folders that hold passes"),
    Variable("ASCEND_CUSTOM_OPP_PATH", "PATHS",
             "Python files and folders that hold parser plugins and custom operators"),
    Variable("GE_DISABLE_PLUGINS", "NAME,...",
             "installed distributions to leave out, such as ge-engine-cpu"),

    Variable("GE_TRACEBACK", "0|1", "1: atc and ge also print the traceback of an error",
             default="0"),
    Variable("ASCEND_GLOBAL_LOG_LEVEL", "0|1|2|3|4",
             "the log's level if --log is not given: 0 debug, 1 info, 2 warning, 3 error, 4 none",
             default="4"),
    Variable("ASCEND_SLOG_PRINT_TO_STDOUT", "0|1",
             "1: the log goes to the terminal, and not to a file in ~/ascend/log", default="0"),
    Variable("ASCEND_WORK_PATH", "FOLDER",
             "where check_result.json, FE/PID/fusion_result.json, dumps and the reproducers of "
             "--verify go", default="the working folder"),

    Variable("DUMP_GE_GRAPH", "0|1|2|3",
             "dump the graph at each stage: 1 everything, 2 without weights, 3 only nodes and "
             "edges in the onnx format", default="0"),
    Variable("DUMP_GRAPH_FORMAT", "ge_proto|onnx|readable",
             "the formats of the dumps; join several with |", default="ge_proto|onnx"),
    Variable("DUMP_GRAPH_LEVEL", "1|2|3|4|TEXT",
             "what to dump: 1 every stage and each pass that changed the graph, 2 every stage, "
             "3 Build, 4 PreRunBegin, or parts of names joined by |", default="2"),
    Variable("ASCEND_DUMP_PATH", "FOLDER", "dumps go into pid_PID_deviceid_ID/ under this"),
    Variable("DUMP_GRAPH_PATH", "FOLDER",
             "used for dumps if ASCEND_DUMP_PATH is not set, ahead of ASCEND_WORK_PATH"),

    Variable("GE_SOC_NAME", "NAME",
             "what acl.get_soc_name() returns, for scripts that insist on a chip's name",
             default="CPU"),
    Variable("RAY_USAGE_STATS_ENABLED", "0|1",
             "Ray's own switch for usage statistics, which ge batch turns off unless it is set"),
    Variable("RAY_BACKEND_LOG_LEVEL", "LEVEL",
             "the level of Ray's own log, which ge batch keeps quiet unless it is set"),
)
