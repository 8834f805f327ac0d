"""What a run produced, and how it really ended."""

from __future__ import annotations

import re

from handspan_collector.assembly.delivery import is_launch_notice
from handspan_collector.assembly.drafts import Run, Use
from handspan_collector.assembly.texts import holds, transfer_target
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.values import mapping, parsed, text
from handspan_collector.model.session import DelegationKind, RunStatus

_STOPPED = re.compile(
    r"max(imum)?[ _]?(number of )?(turns|steps|iter)|recursion ?(limit|error)|usage ?limit|"
    r"limit ?exceeded|(iteration|step|turn|time) limit|timeout|timed out|cancell?ed|"
    r"KeyboardInterrupt|need more steps",
    re.IGNORECASE,
)
_SHORT_NOTICE = 200
_MAX_SIDE_CALLS = 5


def find_outcome(run: Run) -> None:
    last = [use for use in run.uses if use.request and use.turn == len(run.turns) - 1]
    _mark_structured_answer(run, last)
    run.output, run.output_span_id = _output(run)
    run.status, run.status_reason = _status(run, last)
    only_a_remark = last and run.output_span_id == run.turns[-1].span.span_id
    if run.status is RunStatus.COMPLETED and run.kind is not DelegationKind.STATE:
        is_answered = any(use.is_final_answer for use in last)
        if run.output is None or (only_a_remark and not is_answered):
            _borrow_output(run, last)


def _mark_structured_answer(run: Run, last: list[Use]) -> None:
    """A structured answer is often a call of a tool that does not exist."""
    use = run.started_by
    output = run.reading.output or (use.result if use else None)
    for candidate in last:
        arguments = candidate.arguments
        if output and arguments and not candidate.children and len(arguments) > 2:
            is_equal = parsed(arguments) == parsed(output)
            is_quoted = candidate.reading is None and holds(output, arguments)
            candidate.is_final_answer = candidate.is_final_answer or is_equal or is_quoted


def _output(run: Run) -> tuple[str | None, str | None]:
    recorded = run.reading.output
    if recorded is not None and run.reading.output_is_exact:
        return recorded, run.id
    final = next((use for use in reversed(run.uses) if use.is_final_answer), None)
    if final is not None and final.arguments and not final.failed:
        arguments = parsed(final.arguments)
        only = list(arguments.values()) if isinstance(arguments, dict) else []
        is_wrapped = len(only) == 1 and final.name == "final_answer"
        source = final.reading or run.turns[final.turn]
        return text(only[0]) if is_wrapped else result_text(final.arguments), source.span.span_id
    if run.is_workflow and not run.reading.failed and run.reading.status is None:
        *others, final_step = run.children
        is_last = all(other.end_ns <= final_step.start_ns for other in others)
        if (
            is_last
            and final_step.output
            and holds(recorded or final_step.output, final_step.output)
        ):
            return final_step.output, final_step.output_span_id
    if (answered := _answer_before_side_calls(run)) and answered.reply:
        return answered.reply.text, answered.span.span_id
    reply = run.last_reply
    if reply is not None and not run.reading.failed:
        # An agent's span often holds its last reply inside a dump of all else that it did.
        if reply.text and (not recorded or recorded == reply.text or holds(recorded, reply.text)):
            return reply.text, run.turns[-1].span.span_id
        if not recorded and not reply.requests:
            return "", run.turns[-1].span.span_id
    return recorded, run.id if recorded is not None else None


def _answer_before_side_calls(run: Run) -> Reading | None:
    """A guardrail or a memory may call a model after the answer, in a conversation of its own."""
    use, last = run.started_by, run.turns[-1] if run.turns else None
    if last is None or not last.window or run.reading.failed:
        return None
    for call in reversed(run.turns[-_MAX_SIDE_CALLS - 1 : -1]):
        if not call.window or call.window[0].key == last.window[0].key:
            continue
        told = run.reading.output or (use.result if use else None)
        if not told or (last.reply and last.reply.text.strip() == told.strip()):
            return None
        if call.reply and not call.reply.requests and holds(told, call.reply.text):
            final = last.reply.text if last.reply else ""
            # A later stage may have quoted this reply, and added to it.
            return None if len(final) > len(call.reply.text) and holds(told, final) else call
    return None


def _status(run: Run, last: list[Use]) -> tuple[RunStatus, str | None]:
    reading = run.reading
    if reading.status is not None:
        return reading.status, reading.status_reason or reading.error
    if reading.failed:
        stopped = _STOPPED.search(reading.error or "")
        return RunStatus.CUT_OFF if stopped else RunStatus.FAILED, reading.error
    if any(use.is_transfer for use in run.uses):
        return RunStatus.TRANSFERRED, None
    if not run.turns or run.kind is DelegationKind.STATE:
        return RunStatus.COMPLETED, None
    call = run.turns[-1]
    if call.failed and not run.output:
        return RunStatus.FAILED, call.error
    if any(use.is_final_answer for use in run.uses):
        return RunStatus.COMPLETED, None
    if last:
        return _status_after_requests(run, last)
    if call.reply is None and call.finish_reason == "tool_call" and not run.output:
        return RunStatus.UNKNOWN, "its last model call asked for a tool"
    return RunStatus.COMPLETED, None


def _status_after_requests(run: Run, last: list[Use]) -> tuple[RunStatus, str | None]:
    """The last reply asked for tools: the run was stopped, or ends on a tool by design."""
    said = run.last_reply.text if run.last_reply else ""
    use = run.started_by
    ending = run.output if run.output and run.output != said else use.result if use else None
    ran = [use for use in last if use.reading is not None or use.children]
    if ending and any(use.result and holds(ending, use.result) for use in ran):
        return RunStatus.COMPLETED, None
    if ending and len(ending) < _SHORT_NOTICE and _STOPPED.search(ending):
        return RunStatus.CUT_OFF, ending
    if run.output and run.output != said and (run.reading.output_is_exact or len(ran) == len(last)):
        return RunStatus.COMPLETED, None
    if any(transfer_target(use.name, use.arguments) for use in last):
        return RunStatus.UNKNOWN, "it asked for a transfer, and no agent took over"
    if len(ran) < len(last):
        name = next(use.name for use in last if use not in ran)
        return RunStatus.CUT_OFF, f"its last call of {name} never ran"
    if use is None or ending is None:
        return RunStatus.UNKNOWN, "it ended on a tool call"
    return RunStatus.CUT_OFF, f"it stopped before it saw the result of {last[-1].name}"


def _borrow_output(run: Run, last: list[Use]) -> None:
    """A run with no recorded answer, or that ends on a tool by design, produced what came back."""
    use = run.started_by
    if use is None or use.is_transfer or use.failed or len(use.children) > 1:
        if len(last) == 1 and last[0].reading is not None:
            run.output, run.output_span_id = last[0].result, last[0].reading.span.span_id
    elif use.result is not None and not is_launch_notice(use.result):
        run.output = _answer_in(use.result, use.answer.message.text if use.answer else "")
        run.output_span_id = use.reading.span.span_id if use.reading else run.id


def _answer_in(result: str, told: str) -> str:
    """Where a framework tells the parent just one field of a result, the rest is its envelope."""
    values = (value for value in mapping(result).values() if isinstance(value, str) and value)
    return next((value for value in values if value.strip() == told.strip()), result)
