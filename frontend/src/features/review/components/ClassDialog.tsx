import { useMutation } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { api, type Schemas, unwrap } from "@/api/client";
import { INLINE_ERROR, queryClient } from "@/api/queryClient";
import { buildRunParams, createRunQuery, useClassNames, useRun } from "@/api/run";
import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { type Choice, ChoiceDialog, containsText } from "@/ui/ChoiceDialog";
import { messages } from "../messages";

type ClassChoice = Pick<Schemas["ClassView"], "name" | "role"> & { isNew?: boolean };

const ROLES = ["defect", "hazard", "component"] as const;

interface ClassDialogProps {
  /** Saves the box. If it fails, the dialog stays open with the error. */
  onChoose: (label: string) => Promise<unknown>;
  onClose: () => void;
}

/** Ask for the class of a drawn box, which can be a new class. */
export function ClassDialog({ onChoose, onClose }: ClassDialogProps) {
  const text = useMessages(messages);
  const run = useRun();
  const getClassName = useClassNames();
  const { mutate, error, isPending } = useMutation({
    async mutationFn({ name, role, isNew }: ClassChoice) {
      if (!isNew) return onChoose(name);
      const added = await unwrap(
        api.POST("/api/runs/{run_id}/classes", { ...buildRunParams(run.id), body: { name, role } }),
      );
      await queryClient.invalidateQueries(createRunQuery(run.id));
      return onChoose(added.name);
    },
    onSuccess: onClose,
    meta: INLINE_ERROR,
  });

  function buildChoice(value: ClassChoice): Choice<ClassChoice> {
    return {
      key: `${value.isNew} ${value.role} ${value.name}`,
      text: value.isNew ? text.newClass(value.name) : getClassName(value.name),
      icon: value.isNew ? Plus : undefined,
      detail: (
        <Badge tone={value.role === "component" ? "neutral" : "warning"}>
          {text.roles[value.role]}
        </Badge>
      ),
      value,
    };
  }

  function listChoices(searchText: string): Choice<ClassChoice>[] {
    const listNames = ({ name, display }: Schemas["ClassView"]) => [
      name,
      ...Object.values(display),
    ];
    const isExact = (entry: Schemas["ClassView"]) =>
      listNames(entry).some((name) => name.toLowerCase() === searchText.toLowerCase());
    const matches = run.classes
      .filter((entry) => listNames(entry).some((name) => containsText(name, searchText)))
      .toSorted(
        (a, b) =>
          Number(isExact(b)) - Number(isExact(a)) || ROLES.indexOf(a.role) - ROLES.indexOf(b.role),
      );
    const newRoles = searchText && !matches.some(isExact) ? ROLES : [];
    return [...matches, ...newRoles.map((role) => ({ name: searchText, role, isNew: true }))].map(
      buildChoice,
    );
  }

  return (
    <ChoiceDialog
      title={text.chooseClass}
      searchLabel={text.searchClass}
      listChoices={listChoices}
      onChoose={mutate}
      onClose={onClose}
      error={error}
      isBusy={isPending}
    />
  );
}
