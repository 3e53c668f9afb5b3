import { Component, type ReactNode } from 'react';
import type { Route } from '../routing/route.js';
import { Callout } from '../ui/callout.js';

interface PageErrorBoundaryProps {
  /** When the route changes, the boundary tries to render its page again. */
  route: Route;
  children: ReactNode;
}

interface PageErrorBoundaryState {
  error?: Error | undefined;
}

/**
 * Shows an error in place of a page that fails to render, so that the menu and the other pages still work.
 * It suggests a reload because an upgrade removes the old release's files, so a page that is loaded on demand fails.
 */
export class PageErrorBoundary extends Component<PageErrorBoundaryProps, PageErrorBoundaryState> {
  override state: PageErrorBoundaryState = {};

  static getDerivedStateFromError(error: Error): PageErrorBoundaryState {
    return { error };
  }

  override componentDidUpdate(previous: PageErrorBoundaryProps): void {
    if (this.state.error && previous.route !== this.props.route) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return <Callout tone="bad">This page failed; try a reload. {error.message}</Callout>;
  }
}
