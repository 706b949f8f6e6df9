// Scores rows with a model file, and needs only onnxruntime-node.
//
// Usage: node client.mjs MODEL.onnx ROWS.json

import { realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

process.env.ORT_DISABLE_TELEMETRY ??= "1"; // read when ONNX Runtime is loaded
const { InferenceSession, Tensor } = await import("onnxruntime-node");

/** Returns a function from objects of column names and values to objects of results. */
export async function load(path) {
  const content = await readFile(path);
  const session = await InferenceSession.create(content);
  const { schema, classes } = JSON.parse(metadata(content).get("automl_elm"));

  return async function predict(rows) {
    const feeds = Object.fromEntries(schema.columns.map((c) => [c.input, tensor(c, rows)]));
    const { prediction, probabilities, lower, upper } = await session.run(feeds);
    return rows.map((_, i) => {
      const result = { prediction: plain(prediction.data[i]) };
      if (!probabilities) return { ...result, lower: lower.data[i], upper: upper.data[i] };
      classes.forEach((label, k) => {
        result[`probability_${label}`] = probabilities.data[i * classes.length + k];
      });
      return result;
    });
  };
}

function tensor({ name, kind }, rows) {
  const cells = rows.map((row, i) => {
    const cell = row[name];
    if (cell === undefined) throw new Error(`Row ${i + 1} lacks "${name}". Send null if missing.`);
    if (kind !== "number") return cell instanceof Date ? cell.toISOString() : String(cell ?? "");
    if (cell === null || typeof cell === "number") return cell ?? NaN;
    throw new Error(`Row ${i + 1}: "${name}" must be a number or null.`);
  });
  return new Tensor(kind === "number" ? "float64" : "string", cells, [rows.length]);
}

/** Whole-number labels arrive as BigInt, which JSON cannot hold. */
function plain(label) {
  if (typeof label !== "bigint") return label;
  return Number.isSafeInteger(Number(label)) ? Number(label) : String(label);
}

/** Node's runtime hides a model's metadata. It is field 14 of the file: keys (1) and values (2). */
function metadata(content) {
  const entries = [...fields(content)].filter(([number]) => number === 14);
  const pairs = entries.map(([, entry]) => new Map(fields(entry)));
  return new Map(pairs.map((pair) => [String(pair.get(1)), String(pair.get(2))]));
}

/** The nested fields of a protocol buffer whose other fields are whole numbers. */
function* fields(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let unit = 1; ; unit *= 128) {
      value += (bytes[at] & 127) * unit;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  while (at < bytes.length) {
    const [tag, size] = [varint(), varint()];
    if ((tag & 7) === 2) yield [tag >> 3, bytes.subarray(at, (at += size))];
  }
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const [model, rows] = process.argv.slice(2);
  if (!rows) throw new Error("Usage: node client.mjs MODEL.onnx ROWS.json");
  const predict = await load(model);
  for (const result of await predict(JSON.parse(await readFile(rows, "utf8")))) {
    console.log(JSON.stringify(result));
  }
}
