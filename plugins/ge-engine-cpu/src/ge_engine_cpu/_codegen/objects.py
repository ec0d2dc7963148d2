"""From functions to object code."""

import functools
from collections.abc import Mapping

import llvmlite.binding as llvm

from ge_engine_cpu._codegen.function import Function
from ge_engine_cpu._target import Target, addressing


def compile_object(functions: Mapping[str, Function], target: Target) -> bytes:
    declarations = dict.fromkeys(line for f in functions.values() for line in f.declarations)
    definitions = [f"define void @{name}{f.definition()}" for name, f in functions.items()]
    _initialize()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu="x86-64" if target.is_x86 else "generic",
        features=",".join(f"+{feature}" for feature in target.features),
        opt=2,
        jit=True,
        **addressing(target.triple),
    )
    context = llvm.create_context()  # of its own, so that its types and constants go with it
    with llvm.parse_assembly("\n".join([*declarations, *definitions]), context) as module:
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        module.verify()
        _optimize(module, machine)
        return machine.emit_object(module)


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
