import type { Attributes } from '@opentelemetry/api';
import type { ModelIdentity } from '../selection/chosen-model.js';

/** The providers that OpenTelemetry knows by another name than Wakeline does. */
const OTEL_PROVIDER_NAMES: Record<string, string> = { gemini: 'gcp.gemini', bedrock: 'aws.bedrock' };

/** The attributes of a span around a model call, named as in OpenTelemetry's conventions for generative AI. */
export function genAiAttributesOf(operation: string, { provider, modelId }: ModelIdentity): Attributes {
  return {
    'gen_ai.operation.name': operation,
    'gen_ai.provider.name': OTEL_PROVIDER_NAMES[provider] ?? provider,
    'gen_ai.request.model': modelId,
  };
}
