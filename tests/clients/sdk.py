"""OpenAI's package against the server that OPENAI_BASE_URL names. `openai.test.ts` runs it."""

import openai

client = openai.OpenAI()
[model] = [model.id for model in client.models.list()]
assert client.models.retrieve(model).id == "Marigold"

messages = [{"role": "user", "content": "Hi"}]
whole = client.chat.completions.create(model=model, messages=messages)
reply = whole.choices[0].message
assert (reply.content, reply.reasoning_content, whole.usage.total_tokens) == ("echo: Hi", "Hm.", 18), whole


def streamed(**more):
    with client.chat.completions.stream(model=model, messages=messages, **more) as stream:
        return stream.get_final_completion()


messages += [reply, {"role": "user", "content": "More"}]
final = streamed(stream_options={"include_usage": True})
assert (final.choices[0].message.content, final.usage.total_tokens) == ("echo: More", 18), final

messages += [final.choices[0].message, {"role": "user", "content": "Roll"}]
tools = [{"type": "function", "function": {"name": "roll", "parameters": {"type": "object"}}}]
[choice] = streamed(tools=tools).choices
[call] = choice.message.tool_calls
assert (choice.finish_reason, call.function.arguments) == ("tool_calls", '{"sides":6}'), choice
messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "4"}]
assert streamed(tools=tools).choices[0].message.content == "echo: 4"

for error, code, request in [
    (openai.NotFoundError, "model_not_found", lambda: client.models.retrieve("Nobody")),
    (openai.AuthenticationError, "invalid_api_key", lambda: client.with_options(api_key="wrong").models.list()),
]:
    try:
        request()
        raise AssertionError(f"no {code}")
    except error as refusal:
        assert refusal.code == code, refusal
