// Usage: sdks.mjs SDK PROMPT. Asks in each way that the SDK has, and prints each reply or error as a line of JSON.
const [sdk, prompt] = process.argv.slice(2);
const messages = [{ role: 'user', content: prompt }];

async function joined(chunks, textOf) {
  let text = '';
  for await (const chunk of await chunks) text += textOf(chunk) ?? '';
  return text;
}

async function openai() {
  const { OpenAI, APIError } = await import('openai');
  const client = new OpenAI();
  const chat = { model: 'gpt-4o', messages };
  const response = { model: 'gpt-5.2', input: prompt };
  const ways = [
    async () => (await client.chat.completions.create(chat)).choices[0].message.content,
    () => joined(client.chat.completions.create({ ...chat, stream: true }), (chunk) => chunk.choices[0].delta.content),
    async () => (await client.responses.create(response)).output_text,
    async () => (await client.responses.stream(response).finalResponse()).output_text,
    async () => (await client.embeddings.create({ model: 'text-embedding-3-small', input: prompt })).data[0].embedding,
  ];
  return { SdkError: APIError, ways };
}

async function anthropic() {
  const { Anthropic, APIError } = await import('@anthropic-ai/sdk');
  const client = new Anthropic();
  const request = { model: 'claude-haiku-4-5', max_tokens: 1024, messages };
  const ways = [
    async () => (await client.messages.create(request)).content[0].text,
    () => client.messages.stream(request).finalText(),
  ];
  return { SdkError: APIError, ways };
}

async function gemini() {
  const { GoogleGenAI, ApiError } = await import('@google/genai');
  const client = new GoogleGenAI({});
  const request = { model: 'gemini-2.5-flash', contents: prompt };
  const ways = [
    async () => (await client.models.generateContent(request)).text,
    () => joined(client.models.generateContentStream(request), (chunk) => chunk.text),
  ];
  return { SdkError: ApiError, ways };
}

const { SdkError, ways } = await { openai, anthropic, gemini }[sdk]();
for (const ask of ways) {
  try {
    console.log(JSON.stringify({ reply: await ask() }));
  } catch (error) {
    if (!(error instanceof SdkError)) throw error;
    console.log(JSON.stringify({ status: error.status, message: error.message }));
  }
}
