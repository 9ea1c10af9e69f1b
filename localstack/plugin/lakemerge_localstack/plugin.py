"""The entry points. LocalStack loads them before its services, so each imports its implementation late."""

from localstack.runtime import hooks
from localstack.services.lambda_.invocation.plugins import RuntimeExecutorPlugin


class SubprocessExecutorPlugin(RuntimeExecutorPlugin):
    name = "subprocess"

    def load(self, *args: object, **kwargs: object) -> type:
        from .executor import SubprocessExecutor

        return SubprocessExecutor


@hooks.on_infra_start()
def apply_patches() -> None:
    from . import patches

    patches.use_running_dynamodb()
    patches.keep_objects_private()
    patches.copy_atomically()
    patches.fail_map_with_its_child()
    patches.name_lambda_errors()
    patches.allow_long_maps()
    patches.wait_for_batch_window()
