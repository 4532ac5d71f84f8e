// The server forbids HTTP caching of photos, so prefetched images are kept as DOM elements.

const MAX_IMAGE_COUNT = 24;
const images = new Map<string, HTMLImageElement>();

/** Return the image of `url`, which may still be loading. The least recently used is evicted. */
export function loadImage(url: string): HTMLImageElement {
  let image = images.get(url);
  if (!image) {
    image = Object.assign(new Image(), { src: url, alt: "", draggable: false });
    image.addEventListener("error", () => images.delete(url));
  }
  images.delete(url);
  images.set(url, image);
  for (const oldUrl of [...images.keys()].slice(0, -MAX_IMAGE_COUNT)) images.delete(oldUrl);
  return image;
}

/** Resolve once the next frame is on screen, which is when the one after it begins. */
async function waitForPaint(): Promise<void> {
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
}

/** Load and decode one group of URLs after another, so that the first has the CPU to itself. */
export async function prefetchImages(urlGroups: string[][], signal: AbortSignal): Promise<void> {
  for (const [index, urls] of urlGroups.entries()) {
    if (signal.aborted) return;
    await Promise.allSettled(urls.map((url) => loadImage(url).decode()));
    if (index === 0) await waitForPaint();
  }
}
