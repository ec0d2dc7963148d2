"""From functions to object code."""

import contextlib
import functools
from collections.abc import Iterator, Mapping

import llvmlite.binding as llvm

from ge_engine_cpu._codegen.function import HOT_LOOP, Function
from ge_engine_cpu._target import Target, addressing


def compile_object(functions: Mapping[str, Function], target: Target) -> bytes:
    """Object code for `target` that defines each function under its name."""
    with _optimized(functions, target) as (module, machine):
        return machine.emit_object(module)


def listings(name: str, function: Function) -> tuple[str, str]:
    """The LLVM IR of a function as it is compiled, and its assembly."""
    with _optimized({name: function}, function.target) as (module, machine):
        return str(module.get_function(name)), machine.emit_assembly(module)


def verify(function: Function) -> None:
    """Raise `ValueError` if the function is not valid LLVM IR."""
    try:
        with _parsed({"kernel": function}):
            pass
    except RuntimeError as error:
        if "does not dominate" in str(error):
            complaint = "a value is used after the loop or branch that made it; use a variable"
            raise ValueError(complaint) from None
        raise ValueError(f"its code is not valid: {error}") from None


@contextlib.contextmanager
def _parsed(functions: Mapping[str, Function]) -> Iterator[llvm.ModuleRef]:
    """The functions as a verified LLVM module."""
    declarations = dict.fromkeys(line for f in functions.values() for line in f.declarations)
    definitions = [f"define void @{name}{f.definition()}" for name, f in functions.items()]
    context = llvm.create_context()  # of its own, so that its types and constants go with it
    with llvm.parse_assembly("\n".join([*declarations, *definitions, HOT_LOOP]), context) as module:
        module.verify()
        yield module


@contextlib.contextmanager
def _optimized(
    functions: Mapping[str, Function], target: Target
) -> Iterator[tuple[llvm.ModuleRef, llvm.TargetMachine]]:
    """The optimised module, and the machine that can emit it."""
    _initialize()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu="x86-64" if target.is_x86 else "generic",
        features=",".join(f"+{feature}" for feature in target.features),
        opt=2,
        jit=True,
        **addressing(target.triple),
    )
    with _parsed(functions) as module:
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        _optimize(module, machine)
        yield module, machine


def _optimize(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    """Kernels come vectorised and unrolled, so only tidying is left; -O2 takes thrice as long."""
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.add_new_gvn_pass()
    passes.run(module, builder)


@functools.cache
def _initialize() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
