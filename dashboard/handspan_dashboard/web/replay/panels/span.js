// Span: one span as it was sent.
import { fill, h } from "../../shared/dom.js";
import { duration, exactTime } from "../../shared/format.js";
import { empty } from "../../shared/marks.js";
import { lazyList } from "../text/lazy-list.js";
import { textBlock } from "../text/text.js";
import { absent, group, pane } from "./parts.js";

const spanId = ({ cursor }) => cursor.step.span ?? cursor.step.id;

const field = (name, ...value) => h(".field-row", h("span.code.muted", name), h(".grow", value));

function attributeList({ source }, attributes = []) {
  const text = (ref) => textBlock(source, ref, { limit: 300 });
  return lazyList(attributes, ({ key, items, text: value }) =>
    field(key, items ? lazyList(items, text) : text(value)),
  );
}

async function asObject(source, attributes = []) {
  const valueOf = async ({ items, separator, text, json }) => {
    if (items)
      return `[${(await Promise.all(items.map((item) => source.whole(item)))).join(separator)}]`;
    const whole = await source.whole(text);
    return json && !/NaN|Infinity|\d{16}/.test(whole) ? JSON.parse(whole) : whole;
  };
  return Object.fromEntries(
    await Promise.all(attributes.map(async (each) => [each.key, await valueOf(each)])),
  );
}

async function rawJson(source, { heads: _heads, ...span }) {
  const events = (span.events ?? []).map(async (event) => ({
    ...event,
    attributes: await asObject(source, event.attributes),
  }));
  return JSON.stringify(
    {
      ...span,
      name: await source.whole(span.name ?? ""),
      statusMessage: span.statusMessage && (await source.whole(span.statusMessage)),
      attributes: await asObject(source, span.attributes),
      resource: await asObject(source, span.resource),
      events: await Promise.all(events),
    },
    null,
    2,
  );
}

function raw(source, span) {
  const content = h("div");
  async function show() {
    const json = await rawJson(source, span).catch((error) => error.message);
    const local = { known: () => json, whole: async () => json };
    fill(content, textBlock(local, { id: span.spanId, length: json.length }, { limit: 20_000 }));
  }
  return h(
    "details.group",
    { ontoggle: ({ target }) => target.open && show() },
    h("summary", h("h3", "Raw JSON")),
    content,
  );
}

export const spanPanel = {
  name: "span",
  title: "Span",
  needs: (replay) => ["span", spanId(replay)],
  key: spanId,

  draw(replay, span) {
    if (span.missing)
      return empty(
        "This agent's own span has not arrived",
        "It is known from its events or the spans below it. It may still be running, or its process was killed.",
      );
    const { source } = replay;
    const [start, end] = [span.startTimeUnixNano, span.endTimeUnixNano].map(
      (ns) => Number(BigInt(ns) / 1000n) / 1000,
    );
    const events = (span.events ?? []).map(
      (event) => () =>
        h(
          "div",
          h(
            ".row.event-name",
            h("code.strong", event.name),
            h("span.end.small.muted", `+${duration(event.offset)}`),
          ),
          attributeList(replay, event.attributes),
        ),
    );
    return pane(
      source.known(span.name ?? "") || "Unnamed span",
      `${exactTime(start)} · ${duration(end - start)}`,
      span.status === "error" &&
        h(
          ".failure.error",
          h("span.strong", "Error"),
          span.statusMessage && textBlock(source, span.statusMessage),
        ),
      [
        ["span", span.spanId],
        ["parent", span.parentSpanId],
        ["trace", span.traceId],
        ["scope", span.scope],
      ].map(([name, value]) => value && field(name, h("code", value))),
      (span.links ?? []).map((link) => field("link", h("code", `${link.traceId} ${link.spanId}`))),
      span.dropped && absent(`Its sender dropped ${span.dropped} attributes, events or links.`),
      group(
        "Attributes",
        null,
        span.attributes ? attributeList(replay, span.attributes) : absent("None."),
      ),
      events.length > 0 &&
        group(
          "Events",
          null,
          lazyList(events, (draw) => draw()),
        ),
      group("Resource", null, attributeList(replay, span.resource)),
      raw(source, span),
    );
  },
};
