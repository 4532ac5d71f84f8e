import { useEffect, useRef, useState } from "react";
import type { Schemas } from "@/api/client";
import { createUpload, uploadFiles } from "@/api/uploads";

interface Session {
  files: File[];
  upload: Schemas["UploadView"];
  uploaded: Set<File>;
}

/** Upload files into one server directory. A retry sends only the rest, and unmounting aborts. */
export function useUpload() {
  const [uploadedCount, setUploadedCount] = useState(0);
  const session = useRef<Session>(undefined);
  const controller = useRef<AbortController>(undefined);
  useEffect(() => () => controller.current?.abort(), []);

  async function uploadAll(files: File[]): Promise<string> {
    controller.current = new AbortController();
    if (session.current?.files !== files) {
      session.current = { files, upload: await createUpload(), uploaded: new Set() };
    }
    const { upload, uploaded } = session.current;
    const remaining = files.filter((file) => !uploaded.has(file));
    setUploadedCount(uploaded.size);
    await uploadFiles(
      upload.id,
      remaining,
      (file) => setUploadedCount(uploaded.add(file).size),
      controller.current.signal,
    );
    return upload.path;
  }

  return { uploadAll, uploadedCount };
}
