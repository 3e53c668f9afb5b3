import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { DEFAULT_MODEL_NAME } from './display-names.js';
import { ToolInput } from './tool-input.js';

interface ToolApprovalProps {
  conversationId: string;
  callId: string;
  tool: string;
  modelName: string;
  /** The tool call's input, as JSON. */
  input: string;
}

/** Shows a tool call that waits for a person, with buttons to approve or reject that one call. */
export function ToolApproval({ conversationId, callId, tool, modelName, input }: ToolApprovalProps): ReactNode {
  return (
    <Callout tone="attention">
      <p>
        {modelName === DEFAULT_MODEL_NAME ? 'The model' : modelName} asks to call <strong>{tool}</strong>
      </p>
      <ToolInput>{input}</ToolInput>
      <div className="actions">
        <CommandButton
          requires="conversation.approve"
          className="primary"
          onPress={() => client.conversations.approve(conversationId, { call: [callId] })}
        >
          Approve
        </CommandButton>
        <CommandButton
          requires="conversation.reject"
          confirmText={`Reject this call of ${tool}? The model is told, and continues.`}
          noteLabel="Why, for the model"
          onPress={(note) => client.conversations.reject(conversationId, { call: [callId], note })}
        >
          Reject
        </CommandButton>
      </div>
    </Callout>
  );
}
