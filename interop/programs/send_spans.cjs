// Sends one delegation with each of the official JavaScript exporters.
const { ROOT_CONTEXT, trace } = require("@opentelemetry/api");
const { BasicTracerProvider, BatchSpanProcessor } = require("@opentelemetry/sdk-trace-base");

async function send(transport, url) {
  const { OTLPTraceExporter } = require(`@opentelemetry/exporter-trace-otlp-${transport}`);
  const exporter = new OTLPTraceExporter({ url, compression: "gzip", timeoutMillis: 60_000 });
  const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  const agent = (name, more, context) => {
    const own = { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name };
    return provider.getTracer("app").startSpan(name, { attributes: { ...own, ...more } }, context);
  };

  const lead = agent("lead", { "gen_ai.conversation.id": transport }, ROOT_CONTEXT);
  const values = { count: 3, share: 0.5, flag: false, list: ["a", "b"], text: "東京 😀" };
  const cutInsideAnEmoji = "cut 😀".slice(0, 5);
  agent("worker", { ...values, cutInsideAnEmoji }, trace.setSpan(ROOT_CONTEXT, lead)).end();
  lead.end();
  await provider.forceFlush();
  await provider.shutdown();
}

const [httpUrl, grpcUrl] = process.argv.slice(2);
const traces = `${httpUrl}/v1/traces`;
Promise.all([send("http", traces), send("proto", traces), send("grpc", grpcUrl)]);
