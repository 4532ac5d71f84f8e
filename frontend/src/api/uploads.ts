import { api, type Schemas, unwrap } from "./client";

const CONCURRENT_UPLOAD_COUNT = 3;

export function createUpload(): Promise<Schemas["UploadView"]> {
  return unwrap(api.POST("/api/uploads", { headers: { "Content-Type": "application/json" } }));
}

export function uploadFile(
  uploadId: string,
  file: File,
  signal?: AbortSignal,
): Promise<Schemas["PathView"]> {
  return unwrap(
    api.PUT("/api/uploads/{upload_id}/files", {
      params: {
        path: { upload_id: uploadId },
        query: { name: file.webkitRelativePath || file.name },
      },
      headers: { "Content-Type": "application/octet-stream" },
      body: file as never,
      bodySerializer: () => file,
      signal,
    }),
  );
}

/** Upload `files` a few at a time. After a failure, it waits for the others before it throws. */
export async function uploadFiles(
  uploadId: string,
  files: File[],
  onUploaded: (file: File) => void,
  signal: AbortSignal,
): Promise<void> {
  const remaining = files.toReversed();
  const errors: unknown[] = [];
  async function runWorker(): Promise<void> {
    while (errors.length === 0) {
      const file = remaining.pop();
      if (!file) return;
      await uploadFile(uploadId, file, signal).then(
        () => onUploaded(file),
        (error) => errors.push(error),
      );
    }
  }
  await Promise.all(Array.from({ length: CONCURRENT_UPLOAD_COUNT }, runWorker));
  if (errors.length > 0) throw errors[0];
}
