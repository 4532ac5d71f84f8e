import { useMutation } from "@tanstack/react-query";
import { FolderPlus } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { refreshJobs } from "@/api/jobs";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { DirectoryPicker } from "@/ui/DirectoryPicker";
import { showToast } from "@/ui/toasts";
import { messages } from "../messages";

export function useAddRun() {
  const text = useMessages(messages);
  const navigate = useNavigate();
  return useMutation({
    mutationFn: (body: Schemas["AddRunRequest"]) =>
      unwrap(api.POST("/api/register/runs", { body })),
    onSuccess({ name }) {
      showToast(text.runQueued(name));
      navigate("/register/flights");
      return refreshJobs();
    },
  });
}

export function AddRunButton() {
  const text = useMessages(messages);
  const [isOpen, setOpen] = useState(false);
  const { mutate, isPending } = useAddRun();
  return (
    <>
      <Button icon={FolderPlus} isBusy={isPending} onClick={() => setOpen(true)}>
        {text.addRun}
      </Button>
      {isOpen && (
        <DirectoryPicker
          selects="directory"
          onSelect={({ path }) => mutate({ path })}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}
