"""Usage: sdks.py SDK PROMPT. Asks in each way that the SDK has, and prints each reply or error as a line of JSON."""
import json
import sys

sdk, prompt = sys.argv[1:]
messages = [{"role": "user", "content": prompt}]


def with_openai():
    import openai

    client = openai.OpenAI()

    def chat():
        return client.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message.content

    def chat_stream():
        chunks = client.chat.completions.create(model="gpt-4o", messages=messages, stream=True)
        return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)

    def responses():
        return client.responses.create(model="gpt-5.2", input=prompt).output_text

    def responses_stream():
        with client.responses.stream(model="gpt-5.2", input=prompt) as stream:
            return stream.get_final_response().output_text

    def embeddings():
        return client.embeddings.create(model="text-embedding-3-small", input=prompt).data[0].embedding

    return openai.APIStatusError, "status_code", [chat, chat_stream, responses, responses_stream, embeddings]


def with_anthropic():
    import anthropic

    client = anthropic.Anthropic()
    request = {"model": "claude-haiku-4-5", "max_tokens": 1024, "messages": messages}

    def whole():
        return client.messages.create(**request).content[0].text

    def streamed():
        with client.messages.stream(**request) as stream:
            return stream.get_final_text()

    return anthropic.APIStatusError, "status_code", [whole, streamed]


def with_gemini():
    from google import genai

    client = genai.Client()
    request = {"model": "gemini-2.5-flash", "contents": prompt}

    def whole():
        return client.models.generate_content(**request).text

    def streamed():
        return "".join(chunk.text or "" for chunk in client.models.generate_content_stream(**request))

    return genai.errors.APIError, "code", [whole, streamed]


sdk_error, status_field, ways = {"openai": with_openai, "anthropic": with_anthropic, "gemini": with_gemini}[sdk]()
for ask in ways:
    try:
        print(json.dumps({"reply": ask()}))
    except sdk_error as error:
        print(json.dumps({"status": getattr(error, status_field), "message": str(error)}))
