import type { ReactNode } from 'react';
import { AGENT_STATES, NEXT_STATES, type AgentState } from 'wakeline/browser';
import { toneOf } from '../ui/badge.js';

const [WIDTH, HEIGHT, GAP] = [88, 32, 5];
const PLACES: Record<AgentState, [x: number, y: number]> = {
  unknown: [50, 130],
  starting: [150, 22],
  running: [340, 22],
  paused: [460, 130],
  stopping: [340, 238],
  stopped: [150, 238],
  failed: [255, 130],
};

/** From the edge of one box to that of another. A move and its reverse run side by side. */
function line(from: AgentState, to: AgentState): Record<'x1' | 'y1' | 'x2' | 'y2', number> {
  const [[x1, y1], [x2, y2]] = [PLACES[from], PLACES[to]];
  const [dx, dy] = [x2 - x1, y2 - y1];
  const edge = Math.min((WIDTH / 2 + GAP) / Math.abs(dx), (HEIGHT / 2 + GAP) / Math.abs(dy));
  const aside = NEXT_STATES[to].includes(from) ? 6 / Math.abs(dy) : 0;
  const shift = aside * dy * 1.5;
  return { x1: x1 + dx * edge + shift, y1: y1 + dy * edge, x2: x2 - dx * edge + shift, y2: y2 - dy * edge };
}

export function Diagram({ state }: { state: AgentState }): ReactNode {
  const label = `It is ${state}, and can become ${NEXT_STATES[state].join(', ')}`;
  return (
    <svg className="diagram" viewBox="0 0 510 260" role="img" aria-label={label}>
      {['other', 'open'].map((name) => (
        <marker
          key={name}
          id={name}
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
      ))}
      {AGENT_STATES.flatMap((from) =>
        NEXT_STATES[from].map((to) => {
          const name = from === state ? 'open' : 'other';
          return <line key={from + to} className={name} markerEnd={`url(#${name})`} {...line(from, to)} />;
        }),
      )}
      {AGENT_STATES.map((one) => (
        <g
          key={one}
          className={one === state ? `current ${toneOf(one)}` : ''}
          transform={`translate(${PLACES[one].join()})`}
        >
          <rect x={-WIDTH / 2} y={-HEIGHT / 2} width={WIDTH} height={HEIGHT} rx={HEIGHT / 2} />
          <text>{one}</text>
        </g>
      ))}
    </svg>
  );
}
