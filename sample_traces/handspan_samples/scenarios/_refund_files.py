"""What the tools return in the refund investigation. All of it is made up."""

GREP = """\
services/refunds/worker.py:31:    for attempt in range(settings.max_attempts):
services/refunds/worker.py:33:            gateway.refund(order, idempotency_key=new_key())
services/refunds/gateway.py:18:    def refund(self, order, idempotency_key):
services/refunds/gateway.py:22:            headers={"Idempotency-Key": idempotency_key},
services/refunds/keys.py:6:def new_key():"""

SETTINGS = '''\
"""Settings of the refund service. Each can be overridden by an environment variable."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    queue_name: str = "refunds"
    dead_letter_queue: str = "refunds-dead"
    batch_size: int = 50
    poll_seconds: float = 2.0
    max_attempts: int = 3
    backoff_seconds: float = 1.5
    gateway_timeout_seconds: float = 5.0
    currency: str = "USD"
    notify_customer: bool = True
    notification_template: str = "refund-issued"
    metrics_prefix: str = "refunds.worker"
    log_level: str = "INFO"


def load(environ):
    overrides = {}
    for name, default in vars(Settings()).items():
        if (value := environ.get("REFUNDS_" + name.upper())) is not None:
            overrides[name] = type(default)(value)
    return Settings(**overrides)'''

GATEWAY = '''\
class Gateway:
    """The card gateway. It treats two requests with one idempotency key as one refund."""

    def __init__(self, http, settings):
        self.http, self.timeout = http, settings.gateway_timeout_seconds

    def refund(self, order, idempotency_key):
        response = self.http.post(
            "/refunds",
            json={"charge": order.charge_id, "amount": order.refund_cents},
            headers={"Idempotency-Key": idempotency_key},
            timeout=self.timeout,  # the gateway may still finish a request that timed out
        )
        response.raise_for_status()
        return response.json()["refund_id"]'''

WORKER = """\
def process(order, gateway, ledger, settings):
    ledger.mark_pending(order)
    for attempt in range(settings.max_attempts):
        try:
            gateway.refund(order, idempotency_key=new_key())
        except Timeout:
            ledger.note_retry(order, attempt)
            sleep(settings.backoff_seconds)
        else:
            return ledger.mark_refunded(order)
    ledger.mark_stuck(order)"""

HISTORY = """\
commit 7d41c9e  26 February  Simplify the refund loop
-    key = new_key()
     for attempt in range(settings.max_attempts):
         try:
-            gateway.refund(order, idempotency_key=key)
+            gateway.refund(order, idempotency_key=new_key())"""

LEDGER = """\
day          refunds  retried_after_timeout
27 February  1904     58
The ledger holds one row for each order. Payouts are recorded by the gateway."""

SETTLEMENT = """\
Settlement report, 27 February
charges refunded more than once: 41
customers affected: 39
amount paid twice: $2,716.40"""

TEST_RUN = """\
tests/refunds/test_worker.py::test_marks_pending_first PASSED
tests/refunds/test_worker.py::test_gives_up_after_last_attempt PASSED
tests/refunds/test_worker.py::test_retry_keeps_its_key SKIPPED (marked flaky)
2 passed, 1 skipped in 0.84s
exit code 0"""
