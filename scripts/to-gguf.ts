// Turns SmolLM2, as Hugging Face has it, into the GGUF file that llama.cpp reads: to-gguf.ts FOLDER FILE.
// llama.cpp's own converter is not in its package, and needs PyTorch. The format is in ggml's docs/gguf.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const GGUF_VERSION = 3;
const ALIGNMENT = 32;
/** A safetensors file begins with the length of its JSON header, in this many bytes. */
const HEADER_LENGTH_BYTES = 8;

// GGUF's codes for the types of metadata values, tensors and tokens.
const VALUE_TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { f32: 0, bf16: 30 };
const TOKEN_TYPE = { normal: 1, control: 3 };

/** Each part of a tensor's name at Hugging Face, and what llama.cpp calls it. */
const TENSOR_NAME_PARTS: Record<string, string> = {
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  'model.layers': 'blk',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};

interface ModelConfig {
  bos_token_id: number;
  eos_token_id: number;
  hidden_size: number;
  intermediate_size: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_hidden_layers: number;
  num_key_value_heads: number;
  rms_norm_eps: number;
  rope_theta: number;
}

interface Tokenizer {
  added_tokens: { id: number }[];
  model: { vocab: Record<string, number>; merges: string[] };
}

interface Tensor {
  name: string;
  shape: number[];
  type: number;
  data: Buffer;
}

const [folder = '', outputFile = ''] = process.argv.slice(3);
const readJson = (name: string): unknown => JSON.parse(readFileSync(join(folder, name), 'utf8'));
const config = readJson('config.json') as ModelConfig;
const headSize = config.hidden_size / config.num_attention_heads;

const uint32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const encodeString = (text: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const padToAlignment = (data: Buffer): Buffer => Buffer.concat([data], Math.ceil(data.length / ALIGNMENT) * ALIGNMENT);

// A metadata value is its type's code, followed by its bytes.
const uint32Value = (value: number): Buffer[] => [uint32(VALUE_TYPE.uint32), uint32(value)];
const float32Value = (value: number): Buffer[] => [
  uint32(VALUE_TYPE.float32),
  Buffer.from(Float32Array.of(value).buffer),
];
const stringValue = (value: string): Buffer[] => [uint32(VALUE_TYPE.string), encodeString(value)];
const arrayValue = (type: number, items: Buffer[]): Buffer[] => [
  uint32(VALUE_TYPE.array),
  uint32(type),
  uint64(items.length),
  Buffer.concat(items),
];

function buildMetadata(): Record<string, Buffer[]> {
  const { model, added_tokens: added } = readJson('tokenizer.json') as Tokenizer;
  const { chat_template: template } = readJson('tokenizer_config.json') as { chat_template: string };
  const tokens = Object.entries(model.vocab).sort(([, a], [, b]) => a - b);
  const types = tokens.map(([, id]) =>
    added.some((token) => token.id === id) ? TOKEN_TYPE.control : TOKEN_TYPE.normal,
  );
  return {
    'general.architecture': stringValue('llama'),
    'llama.block_count': uint32Value(config.num_hidden_layers),
    'llama.context_length': uint32Value(config.max_position_embeddings),
    'llama.embedding_length': uint32Value(config.hidden_size),
    'llama.feed_forward_length': uint32Value(config.intermediate_size),
    'llama.attention.head_count': uint32Value(config.num_attention_heads),
    'llama.attention.head_count_kv': uint32Value(config.num_key_value_heads),
    'llama.attention.layer_norm_rms_epsilon': float32Value(config.rms_norm_eps),
    'llama.rope.freq_base': float32Value(config.rope_theta),
    'llama.rope.dimension_count': uint32Value(headSize),
    'tokenizer.chat_template': stringValue(template),
    'tokenizer.ggml.model': stringValue('gpt2'),
    'tokenizer.ggml.pre': stringValue('smollm'),
    'tokenizer.ggml.tokens': arrayValue(
      VALUE_TYPE.string,
      tokens.map(([token]) => encodeString(token)),
    ),
    'tokenizer.ggml.token_type': arrayValue(VALUE_TYPE.int32, types.map(uint32)),
    'tokenizer.ggml.merges': arrayValue(VALUE_TYPE.string, model.merges.map(encodeString)),
    'tokenizer.ggml.bos_token_id': uint32Value(config.bos_token_id),
    'tokenizer.ggml.eos_token_id': uint32Value(config.eos_token_id),
    'tokenizer.ggml.add_bos_token': [uint32(VALUE_TYPE.bool), Buffer.of(0)],
  };
}

/** A bfloat16 is the upper half of a float32. */
function toFloat32(data: Buffer): Buffer {
  const values = Uint32Array.from({ length: data.length / 2 }, (_, index) => data.readUInt16LE(2 * index) << 16);
  return Buffer.from(values.buffer);
}

/** For rotary positions, Hugging Face pairs the two halves of a head, and llama.cpp pairs neighbouring rows. */
function interleaveHeads(data: Buffer, rowCount: number): Buffer {
  const rowBytes = data.length / rowCount;
  const rows = Array.from({ length: rowCount }, (_, row) => {
    const inHead = row % headSize;
    const source = row - inHead + Math.floor(inHead / 2) + ((inHead % 2) * headSize) / 2;
    return data.subarray(source * rowBytes, (source + 1) * rowBytes);
  });
  return Buffer.concat(rows);
}

function readTensors(): Tensor[] {
  const file = readFileSync(join(folder, 'model.safetensors'));
  const dataStart = HEADER_LENGTH_BYTES + Number(file.readBigUInt64LE());
  const header = JSON.parse(file.toString('utf8', HEADER_LENGTH_BYTES, dataStart)) as Record<
    string,
    { dtype: string; shape: number[]; data_offsets: [number, number] }
  >;
  delete header.__metadata__;

  return Object.entries(header).map(([original, { dtype, shape, data_offsets: offsets }]) => {
    if (dtype !== 'BF16') throw new Error(`${original} is ${dtype}, and only BF16 can be converted`);
    const name = Object.entries(TENSOR_NAME_PARTS).reduce((renamed, [from, to]) => renamed.replace(from, to), original);
    const data = file.subarray(dataStart + offsets[0], dataStart + offsets[1]);
    if (shape.length === 1) return { name, shape, type: TENSOR_TYPE.f32, data: toFloat32(data) };
    const isRotated = /attn_[qk]\./.test(name);
    return { name, shape, type: TENSOR_TYPE.bf16, data: isRotated ? interleaveHeads(data, shape[0] ?? 0) : data };
  });
}

// The file is a header, with the metadata and a description of each tensor, and then the tensors' data.
const entries = Object.entries(buildMetadata());
const tensors = readTensors();
const header = [Buffer.from('GGUF'), uint32(GGUF_VERSION), uint64(tensors.length), uint64(entries.length)];
for (const [key, value] of entries) header.push(encodeString(key), ...value);

const bodies: Buffer[] = [];
let offset = 0;
for (const { name, shape, type, data } of tensors) {
  header.push(
    encodeString(name),
    uint32(shape.length),
    ...shape.toReversed().map(uint64),
    uint32(type),
    uint64(offset),
  );
  const body = padToAlignment(data);
  bodies.push(body);
  offset += body.length;
}
writeFileSync(outputFile, Buffer.concat([padToAlignment(Buffer.concat(header)), ...bodies]));
