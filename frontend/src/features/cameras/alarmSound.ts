import { createPersistentStore, createStore } from "@/hooks/store";

const TONES_HZ = [880, 660, 880, 660];
const TONE_SECONDS = 0.22;
const VOLUME = 0.3;

export const soundStore = createPersistentStore(localStorage, "alarm-sound", false);
/** A browser plays no sound on a page until the user has interacted with it. */
export const soundBlockedStore = createStore(false);

let audioContext: AudioContext | undefined;

export function prepareSound(): AudioContext {
  if (audioContext) return audioContext;
  const context = new AudioContext();
  const updateBlocked = () => soundBlockedStore.set(context.state !== "running");
  updateBlocked();
  context.addEventListener("statechange", updateBlocked);
  for (const type of ["click", "keydown"]) addEventListener(type, () => context.resume());
  audioContext = context;
  return context;
}

export function playAlarmSound(): void {
  const context = prepareSound();
  for (const [index, frequency] of TONES_HZ.entries()) {
    const startTime = context.currentTime + index * TONE_SECONDS;
    const oscillator = new OscillatorNode(context, { type: "triangle", frequency });
    const envelope = new GainNode(context);
    envelope.gain.setValueAtTime(VOLUME, startTime);
    envelope.gain.exponentialRampToValueAtTime(VOLUME / 20, startTime + TONE_SECONDS);
    oscillator.connect(envelope).connect(context.destination);
    oscillator.start(startTime);
    oscillator.stop(startTime + TONE_SECONDS);
  }
}
