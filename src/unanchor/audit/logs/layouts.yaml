# Where each product keeps a request. The first layout that fits an entry is used.
# The keys are explained in layouts.py.
Recording:
  marks: [recording request]
  requests: [request]
  is_body: true
  facts: {url: [path], provider: [service], host: [host], headers: [headers]}
  failures: {status: '[^2].*'}
LiteLLM:
  marks: [call_type, messages model_parameters]
  requests: [proxy_server_request.body, proxy_server_request, messages]
  settings: [model_parameters]
  is_trace: true
  facts:
    name: [metadata.prompt_management_metadata.prompt_id]
    model: [model]
    provider: [custom_llm_provider]
    headers: [proxy_server_request.headers]
    tokens: [prompt_tokens]
  kinds: {call_type: "(?!.*(embed|image|transcri|speech|rerank|moderat|mcp)).*"}
  failures: {status: failure}
LangSmith:
  marks: [run_type, inputs extra]
  requests: [inputs]
  settings: [extra.invocation_params, extra.metadata.ls_invocation_params]
  fields:
    temperature: [extra.metadata.ls_temperature, extra.ls_temperature, metadata.ls_temperature,
                  custom_metadata.ls_temperature]
    max_tokens: [extra.metadata.ls_max_tokens, extra.ls_max_tokens, metadata.ls_max_tokens,
                 custom_metadata.ls_max_tokens]
    stop: [extra.metadata.ls_stop, extra.ls_stop, metadata.ls_stop, custom_metadata.ls_stop]
    structured_output: [extra.options.ls_structured_output_format,
                        extra.options.structured_output_format]
  facts:
    name: [extra.metadata.langgraph_node, name]
    model: [extra.metadata.ls_model_name, metadata.ls_model_name]
    provider: [extra.metadata.ls_provider, metadata.ls_provider]
    tokens: [prompt_tokens]
  kinds: {run_type: llm|chat_model}
  failures: {status: error, error: .+}
  is_trace: true
Bedrock invocation log:
  marks: [modelId input]
  requests: [input.inputBodyJson]
  is_body: true
  facts: {model: [modelId], provider: [schemaType]}
  failures: {errorCode: .+}
Batch:
  marks: [body url, body custom_id, params.messages, request.contents, modelInput]
  requests: [body, params, request, modelInput]
  is_body: true
  facts: {url: [url]}
  kinds: {url: '.*(completions|responses|messages|api/chat|generatecontent)/?(\?.*)?'}
Langfuse:
  marks: [model_parameters input, modelParameters input]
  types: [GENERATION, SPAN, EVENT, AGENT, TOOL, CHAIN, RETRIEVER, EMBEDDING, EVALUATOR, GUARDRAIL]
  bodies: [metadata.attributes.input.value]
  requests: [metadata.attributes.llm.input_messages, input.kwargs, input]
  settings: [model_parameters, modelParameters, metadata.attributes.gen_ai.request,
             metadata.attributes.llm.invocation_parameters]
  fields:
    system: [metadata.attributes.gen_ai.system_instructions]
    tools: [metadata.tools, metadata.attributes.gen_ai.tool.definitions,
            metadata.attributes.ai.prompt.tools, metadata.attributes.llm.tools,
            metadata.attributes.model_request_parameters.function_tools, toolDefinitions,
            tool_definitions]
    functions: [metadata.attributes.model_request_parameters.output_tools,
                metadata.attributes.llm.request.functions]
    tool_choice: [metadata.attributes.ai.prompt.toolChoice]
    response_format: [metadata.response_format, metadata.attributes.ai.schema,
                      metadata.attributes.model_request_parameters.output_object.json_schema]
    structured_output: [metadata.ls_structured_output_format]
    builtin_tools: [metadata.attributes.model_request_parameters.builtin_tools]
  facts:
    name: [prompt_name, promptName, metadata.langgraph_node, name]
    model: [model, provided_model_name, providedModelName]
    provider: [metadata.ls_provider, metadata.attributes.llm.provider,
               metadata.attributes.gen_ai.provider.name, metadata.attributes.gen_ai.system]
    tokens: [inputUsage, usageDetails.input, usage_details.input, usage.input, promptTokens]
  kinds: {type: generation, metadata.attributes.ai.operationId: '.*\.do(Generate|Stream)'}
  failures: {level: error}
  filled_in: {top_p: 1, frequency_penalty: 0, presence_penalty: 0}
  is_trace: true
OpenInference:
  marks: [attributes.openinference, attributes.llm.input_messages]
  bodies: [attributes.input.value]
  requests: [attributes.llm.input_messages, attributes.input.value]
  settings: [attributes.llm.invocation_parameters]
  fields: {tools: [attributes.llm.tools]}
  facts:
    name: [attributes.metadata.langgraph_node]
    model: [attributes.llm.model_name]
    provider: [attributes.llm.provider, attributes.llm.system]
    tokens: [attributes.llm.token_count.prompt]
  kinds: {attributes.openinference.span.kind: llm, span_kind: llm|.*(internal|client)}
  failures: {status_code: error, status.code: 2|.*error, status.status_code: error}
  is_trace: true
OpenTelemetry:
  marks: [attributes.gen_ai, attributes.ai.prompt.messages]
  requests: [attributes.ai.prompt.messages, attributes.gen_ai.input.messages,
             attributes.gen_ai.prompt]
  settings: [attributes.gen_ai.request, attributes.llm.request]
  fields:
    system: [attributes.gen_ai.system_instructions, attributes.system_prompt]
    tools: [attributes.gen_ai.tool.definitions, attributes.ai.prompt.tools,
            attributes.model_request_parameters.function_tools]
    functions: [attributes.model_request_parameters.output_tools]
    response_format: [attributes.model_request_parameters.output_object.json_schema]
    builtin_tools: [attributes.model_request_parameters.builtin_tools]
    tool_choice: [attributes.ai.prompt.toolChoice]
    thinking: [attributes.anthropic.thinking]
    top_k: [attributes.llm.top_k]
    frequency_penalty: [attributes.llm.frequency_penalty]
    presence_penalty: [attributes.llm.presence_penalty]
    stop: [attributes.llm.chat.stop_sequences]
    output_type: [attributes.gen_ai.output.type]
    is_truncated: [attributes.anthropic.content.truncated]
  facts:
    name: [attributes.gen_ai.prompt.name, attributes.gen_ai.agent.name]
    model: [attributes.ai.model.id]
    provider: [attributes.gen_ai.provider.name, attributes.gen_ai.system]
    tokens: [attributes.gen_ai.usage.input_tokens, attributes.gen_ai.usage.prompt_tokens]
  kinds:
    attributes.gen_ai.operation.name: (?!embed|execute_|invoke_(agent|workflow)|create_|retriev).*
    attributes.llm.request.type: (?!embed|rerank).*
  failures: {attributes.error.type: .+, status.code: 2|.*error, status.status_code: error}
  is_trace: true
Request:
  marks: [messages, contents, previous_response_id, input model, input instructions,
          input tools, prompt model]
  requests: [""]
  settings: [params, modelParameters, model_parameters]
  facts:
    name: [prompt_name]
    provider: [provider]
    tokens: [usage.prompt_tokens, usage.input_tokens, response.usage.prompt_tokens, prompt_tokens,
             input_tokens]
Wrapped request:
  marks: [body, request, request_body, payload, kwargs.messages, input.model, input.temperature]
  requests: [body, request.body, request, request_body, payload, kwargs, input]
  facts:
    url: [url, request.url, request.uri]
    model: [model]
    name: [prompt_name]
    provider: [provider]
    headers: [headers, request.headers]
