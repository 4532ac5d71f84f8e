import { CircleCheck, CircleMinus, Hourglass, Rotate3d, Siren, VideoOff } from "lucide-react";
import type { Camera } from "./api";

/** In descending urgency. */
export const CAMERA_STATES = {
  alarm: { tone: "danger", icon: Siren },
  down: { tone: "warning", icon: VideoOff },
  turned: { tone: "caution", icon: Rotate3d },
  waiting: { tone: "neutral", icon: Hourglass },
  fine: { tone: "success", icon: CircleCheck },
  removed: { tone: "neutral", icon: CircleMinus },
} as const;

export type DisplayState = keyof typeof CAMERA_STATES;

/** A camera that has never sent an image is not shown as fine, although it has no fault yet. */
export function getDisplayState({ state, is_watched, image_time }: Camera): DisplayState {
  if (!is_watched) return "removed";
  return state === "fine" && !image_time ? "waiting" : state;
}
