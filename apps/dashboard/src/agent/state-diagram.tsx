import type { ReactNode } from 'react';
import { AGENT_STATES, NEXT_STATES, type AgentState } from 'wakeline/browser';
import { toneOf } from '../ui/tone.js';

// All lengths are in the units of the SVG's viewBox.
const BOX_WIDTH = 88;
const BOX_HEIGHT = 32;
const GAP_AROUND_BOX = 5;
const TWO_WAY_SHIFT = 9;

const BOX_CENTRES: Record<AgentState, [x: number, y: number]> = {
  unknown: [50, 130],
  starting: [150, 22],
  running: [340, 22],
  paused: [460, 130],
  stopping: [340, 238],
  stopped: [150, 238],
  failed: [255, 130],
};

/**
 * Each is both the CSS class of an arrow's line and the id of its head.
 * `available` is for the arrows from the current state.
 */
const ARROW_STYLES = ['unavailable', 'available'];

/** The agent state machine as boxes and arrows, with the current state and its possible transitions highlighted. */
export function StateDiagram({ state: currentState }: { state: AgentState }): ReactNode {
  const label = `It is ${currentState}, and can become ${NEXT_STATES[currentState].join(', ')}`;
  return (
    <svg className="diagram" viewBox="0 0 510 260" role="img" aria-label={label}>
      {ARROW_STYLES.map((style) => (
        <ArrowHead key={style} id={style} />
      ))}
      {AGENT_STATES.flatMap((from) =>
        NEXT_STATES[from].map((to) => {
          const style = from === currentState ? 'available' : 'unavailable';
          return <line key={from + to} className={style} markerEnd={`url(#${style})`} {...arrowEndsOf(from, to)} />;
        }),
      )}
      {AGENT_STATES.map((state) => (
        <StateBox key={state} state={state} isCurrent={state === currentState} />
      ))}
    </svg>
  );
}

function ArrowHead({ id }: { id: string }): ReactNode {
  return (
    <marker
      id={id}
      viewBox="0 0 8 8"
      refX="7"
      refY="4"
      markerWidth="9"
      markerHeight="9"
      markerUnits="userSpaceOnUse"
      orient="auto"
    >
      <path d="M0 0l8 4-8 4z" />
    </marker>
  );
}

function StateBox({ state, isCurrent }: { state: AgentState; isCurrent: boolean }): ReactNode {
  return (
    <g className={isCurrent ? `current ${toneOf(state)}` : ''} transform={`translate(${BOX_CENTRES[state].join()})`}>
      <rect x={-BOX_WIDTH / 2} y={-BOX_HEIGHT / 2} width={BOX_WIDTH} height={BOX_HEIGHT} rx={BOX_HEIGHT / 2} />
      <text>{state}</text>
    </g>
  );
}

/** An arrow runs along the line between two boxes' centres, but starts and ends just outside the boxes. */
function arrowEndsOf(from: AgentState, to: AgentState): Record<'x1' | 'y1' | 'x2' | 'y2', number> {
  const [fromX, fromY] = BOX_CENTRES[from];
  const [toX, toY] = BOX_CENTRES[to];
  const dx = toX - fromX;
  const dy = toY - fromY;

  // The share of the line that lies within one box and its gap.
  const shareInBox = Math.min(
    (BOX_WIDTH / 2 + GAP_AROUND_BOX) / Math.abs(dx),
    (BOX_HEIGHT / 2 + GAP_AROUND_BOX) / Math.abs(dy),
  );
  // A transition and its reverse are shifted in opposite directions, so that their arrows run side by side.
  const isTwoWay = NEXT_STATES[to].includes(from);
  const shiftX = isTwoWay ? Math.sign(dy) * TWO_WAY_SHIFT : 0;

  return {
    x1: fromX + dx * shareInBox + shiftX,
    y1: fromY + dy * shareInBox,
    x2: toX - dx * shareInBox + shiftX,
    y2: toY - dy * shareInBox,
  };
}
