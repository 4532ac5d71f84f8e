/** A colour role. Set it as `data-tone`, and read `--tone` or `--vivid-tone` in CSS. */
export type Tone = "neutral" | "accent" | "success" | "caution" | "warning" | "danger";

export const GRADE_TONES = { general: "caution", serious: "warning", critical: "danger" } as const;
export const STATE_TONES = { open: "accent", confirmed: "success", rejected: "neutral" } as const;
