import { MutationCache, QueryClient } from "@tanstack/react-query";
import { showErrorToast } from "@/ui/toasts";

/** The `meta` of a mutation whose component shows the error itself, instead of a toast. */
export const INLINE_ERROR = { hasInlineError: true };

// Queries are refreshed by server events. `networkMode` is set because a laptop without a network
// reports that it is offline, but still reaches a server on loopback.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { staleTime: Infinity, retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onError(error, _variables, _context, mutation) {
      if (!mutation.meta?.hasInlineError) showErrorToast(error);
    },
  }),
});
