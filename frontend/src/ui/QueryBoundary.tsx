import { QueryErrorResetBoundary } from "@tanstack/react-query";
import { Component, type ReactNode, Suspense } from "react";
import { connectionStore } from "@/api/liveUpdates";
import { useStore } from "@/hooks/store";
import { ErrorState, LoadingState } from "./EmptyState";

interface QueryBoundaryProps {
  /** A change clears the error, as does a reconnection to the server. */
  resetKey?: string;
  children: ReactNode;
}

class ErrorBoundary extends Component<QueryBoundaryProps & { onReset: () => void }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override componentDidUpdate({ resetKey }: QueryBoundaryProps, { error }: typeof this.state) {
    if (error && resetKey !== this.props.resetKey) this.reset();
  }

  reset = () => {
    this.props.onReset();
    this.setState({ error: undefined });
  };

  override render() {
    const { error } = this.state;
    return error ? <ErrorState error={error} onRetry={this.reset} /> : this.props.children;
  }
}

/** Show the loading and error states of the suspense queries in `children`. */
export function QueryBoundary({ resetKey, children }: QueryBoundaryProps) {
  const { connectionCount } = useStore(connectionStore);
  return (
    <QueryErrorResetBoundary>
      {({ reset }) => (
        <ErrorBoundary resetKey={`${resetKey} ${connectionCount}`} onReset={reset}>
          <Suspense fallback={<LoadingState />}>{children}</Suspense>
        </ErrorBoundary>
      )}
    </QueryErrorResetBoundary>
  );
}
