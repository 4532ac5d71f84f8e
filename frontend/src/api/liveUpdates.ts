// Keeps queries current. A query whose key starts with `[topic]` or `[topic, runId]` is refetched
// on each server event of that topic, and every query is refetched after a reconnection.

import type { Query } from "@tanstack/react-query";
import { useEffect, useEffectEvent } from "react";
import { createStore } from "@/hooks/store";
import type { Schemas } from "./client";
import { queryClient } from "./queryClient";

type ServerEvent = Schemas["ServerEvent"];
type Message = ServerEvent | { topic: "disconnected" };

const CHANNEL_NAME = "linepatrol-events";
const RECONNECT_DELAY_MS = 1000;

export const connectionStore = createStore({ isConnected: true, connectionCount: 0 });
const listeners = new Set<(event: ServerEvent) => void>();
const queuedQueries = new Set<Query>();

/** Refetch after any request in flight, so that frequent events neither cancel nor pile up. */
async function refreshQuery(query: Query): Promise<void> {
  if (queuedQueries.has(query)) return;
  queuedQueries.add(query);
  await query.promise?.catch(() => undefined);
  queuedQueries.delete(query);
  await queryClient.invalidateQueries({ queryKey: query.queryKey, exact: true });
}

function handleMessage(message: Message): void {
  const { connectionCount } = connectionStore.get();
  if (message.topic === "disconnected") {
    connectionStore.set({ isConnected: false, connectionCount });
    return;
  }
  if (message.topic === "connected") {
    connectionStore.set({ isConnected: true, connectionCount: connectionCount + 1 });
  }
  const queryKey =
    message.topic === "connected" ? [] : [message.topic, message.run_id].filter(Boolean);
  for (const query of queryClient.getQueryCache().findAll({ queryKey })) refreshQuery(query);
  for (const listener of listeners) listener(message);
}

function openEventStream(onMessage: (message: Message) => void): void {
  const source = new EventSource("/api/events");
  source.onmessage = ({ data }) => onMessage(JSON.parse(data));
  source.onerror = () => {
    source.close();
    onMessage({ topic: "disconnected" });
    setTimeout(() => openEventStream(onMessage), RECONNECT_DELAY_MS);
  };
}

/** A browser allows six connections to a host, so one tab holds the stream for all of them. */
export function startLiveUpdates(): void {
  if (!isSecureContext) {
    openEventStream(handleMessage); // Web Locks are not available.
    return;
  }
  const channel = new BroadcastChannel(CHANNEL_NAME);
  channel.onmessage = ({ data }) => handleMessage(data);
  navigator.locks.request(CHANNEL_NAME, () => {
    openEventStream((message) => {
      channel.postMessage(message);
      handleMessage(message);
    });
    return new Promise(() => {}); // Holds the lock until the tab closes.
  });
}

/** Call `listener` on each server event of `topic`. Queries do not need this. */
export function useServerEvent(
  topic: ServerEvent["topic"],
  listener: (event: ServerEvent) => void,
): void {
  const handleEvent = useEffectEvent(
    (event: ServerEvent) => event.topic === topic && listener(event),
  );
  useEffect(() => {
    const subscriber = (event: ServerEvent) => handleEvent(event);
    listeners.add(subscriber);
    return () => void listeners.delete(subscriber);
  }, []);
}
