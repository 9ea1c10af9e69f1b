"""Changes to LocalStack 4.14.0. They reach into its internals, so review each when that version changes."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable

from botocore.exceptions import ClientError
from localstack.aws.api import RequestContext
from localstack.aws.api.s3 import CopyObjectOutput, CopyObjectRequest, PreconditionFailed
from localstack.aws.api.stepfunctions import HistoryEventType
from localstack.services.dynamodb.server import DynamodbServer
from localstack.services.lambda_.event_source_mapping.pollers.sqs_poller import SqsPoller
from localstack.services.s3 import provider as s3_provider
from localstack.services.stepfunctions.asl.component.common.error_name import (
    custom_error_name,
    failure_event,
    states_error_name,
    states_error_name_type,
)
from localstack.services.stepfunctions.asl.component.state.state_execution.state_map.iteration import job as map_job
from localstack.services.stepfunctions.asl.component.state.state_execution.state_map.iteration.itemprocessor import (
    distributed_item_processor_worker,
)
from localstack.services.stepfunctions.asl.component.state.state_execution.state_task import state_task_lambda
from localstack.services.stepfunctions.asl.eval.environment import Environment
from localstack.services.stepfunctions.asl.eval.program_state import ProgramError
from localstack.utils.patch import patch

QUEUE_POLL_SECONDS = 0.25


def use_running_dynamodb() -> None:
    """Stops LocalStack from downloading and starting DynamoDB Local. MiniStack already listens on that port."""
    DynamodbServer.start_dynamodb = lambda _: True
    DynamodbServer.stop_dynamodb = lambda _: None


def keep_objects_private() -> None:
    """LocalStack keeps large objects in one fixed folder, which concurrent runs would share."""
    s3_provider.DEFAULT_S3_TMP_DIR = tempfile.mkdtemp(prefix="s3-")


def copy_atomically() -> None:
    """S3 copies an object whole or not at all.

    LocalStack would overwrite the target before it checks the copy's condition, and would leave the target locked for
    good if the source is deleted during the copy.
    """
    provider = s3_provider.S3Provider
    lock = threading.Lock()

    @patch(provider.copy_object)
    def copy_object(
        original: Callable[..., CopyObjectOutput],
        self: s3_provider.S3Provider,
        context: RequestContext,
        request: CopyObjectRequest,
    ) -> CopyObjectOutput:
        with lock:
            _, bucket = self._get_cross_account_bucket(context, request["Bucket"])
            if etag := request.get("IfMatch"):
                s3_provider.verify_object_equality_precondition_write(bucket, request["Key"], etag)
            if request.get("IfNoneMatch") and s3_provider.object_exists_for_precondition_write(bucket, request["Key"]):
                raise PreconditionFailed("The target of the copy exists.", Condition="If-None-Match")
            return original(self, context, request)

    @patch(provider.delete_object)
    @patch(provider.delete_objects)
    def delete(original: Callable[..., object], *args: object, **kwargs: object) -> object:
        with lock:
            return original(*args, **kwargs)


def fail_map_with_its_child() -> None:
    """AWS fails a Distributed Map when a child fails. LocalStack would give that child the result null."""
    worker = distributed_item_processor_worker.DistributedItemProcessorWorker

    @patch(worker._eval_job)
    def eval_job(original: Callable[..., None], self: object, env: Environment, job: map_job.Job) -> None:
        original(self, env=env, job=job)
        if isinstance(env.program_state(), ProgramError):
            job.job_output = _map_failure(env)


def _map_failure(env: Environment) -> Exception:
    kind = states_error_name_type.StatesErrorNameType.StatesExceedToleratedFailureThreshold
    name = states_error_name.StatesErrorName(kind)
    details = {"error": name.error_name, "cause": "A child execution of the Map Run failed."}
    event = failure_event.FailureEvent(
        env=env,
        error_name=name,
        event_type=HistoryEventType.ExecutionFailed,
        event_details={"executionFailedEventDetails": details},
    )
    return failure_event.FailureEventException(event)


def name_lambda_errors() -> None:
    """AWS reports a refused invocation as, for example, Lambda.TooManyRequestsException. LocalStack says Exception."""

    @patch(state_task_lambda.StateTaskLambda._from_error)
    def from_error(
        original: Callable[..., failure_event.FailureEvent], self: object, env: Environment, ex: Exception
    ) -> failure_event.FailureEvent:
        event = original(self, env=env, ex=ex)
        if isinstance(ex, ClientError):
            name = f"Lambda.{ex.response['Error']['Code']}"
            event.error_name = custom_error_name.CustomErrorName(name)
            event.event_details["lambdaFunctionFailedEventDetails"]["error"] = name
        return event


def allow_long_maps() -> None:
    """A Map worker recurses for each item, and hangs at Python's usual limit of 1,000 frames."""
    sys.setrecursionlimit(20_000)


def wait_for_batch_window() -> None:
    """AWS holds SQS messages until a batch is full or its window ends. LocalStack would deliver them at once."""

    @patch(SqsPoller.poll_events)
    def poll_events(original: Callable[[SqsPoller], None], self: SqsPoller) -> None:
        if not self.maximum_batching_window or _await_batch(self) > 0:
            original(self)


def _await_batch(poller: SqsPoller) -> int:
    """Returns the number of messages that wait once the batch is full or the window has ended."""
    attribute = "ApproximateNumberOfMessages"
    window_end = time.monotonic() + poller.maximum_batching_window
    while True:
        queue = poller.source_client.get_queue_attributes(QueueUrl=poller.queue_url, AttributeNames=[attribute])
        count = int(queue["Attributes"][attribute])
        if count >= poller.batch_size or time.monotonic() >= window_end:
            return count
        time.sleep(QUEUE_POLL_SECONDS)
