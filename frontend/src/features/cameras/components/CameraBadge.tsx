import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import type { Camera } from "../api";
import { CAMERA_STATES, getDisplayState } from "../cameraStates";
import { messages } from "../messages";

export function CameraBadge({ camera }: { camera: Camera }) {
  const state = getDisplayState(camera);
  return <Badge {...CAMERA_STATES[state]}>{useMessages(messages).states[state]}</Badge>;
}
