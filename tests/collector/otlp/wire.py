"""Records on the wire. Protobuf is written by the official library, as a check on our JSON."""

import base64
import json

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from handspan_collector.model.raw import Batch, Span
from handspan_collector.otlp.encode import to_json_lines
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.protobuf import ProtobufDecoder

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


def span(number=1, **fields):
    own = {"trace_id": TRACE_ID, "span_id": f"{number:016x}", "parent_id": None, "name": "step"}
    return Span(**own | {"start_ns": 10**18, "end_ns": 10**18 + 5} | fields)


def json_of(*spans):
    (line,) = to_json_lines(Batch(spans))
    return line


def protobuf_of(*spans):
    return message_of(json_of(*spans)).SerializeToString()


def signal_of(line):
    return "logs" if line.startswith(b'{"resourceLogs"') else "traces"


def message_of(line):
    def with_base64_ids(fields):
        for key in {"traceId", "spanId", "parentSpanId"} & fields.keys():
            fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
        return fields

    message = LogsData() if signal_of(line) == "logs" else TracesData()
    return ParseDict(json.loads(line, object_hook=with_base64_ids), message)


def merge(*batches):
    return Batch(
        [each for batch in batches for each in batch.spans],
        [each for batch in batches for each in batch.logs],
    )


def through_json(batch, redactor):
    decoder = JsonDecoder(redactor)
    return merge(*(decoder.decode(line, signal_of(line)).batch for line in to_json_lines(batch)))


def through_protobuf(batch, redactor):
    decoder = ProtobufDecoder(redactor)
    return merge(
        *(
            decoder.decode(message_of(line).SerializeToString(), signal_of(line)).batch
            for line in to_json_lines(batch)
        )
    )


def exported(batch):
    return b"".join(to_json_lines(batch))
