import { queryOptions, useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { useParams } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { ApiError } from "@/api/errors";
import { modelsQuery } from "@/api/models";
import { queryClient } from "@/api/queryClient";
import { getMessages, useLanguage } from "@/i18n";
import { showToast } from "@/ui/toasts";
import { messages } from "./messages";

export type TaughtModel = Schemas["TaughtModelView"];

const taughtModelsQuery = queryOptions({
  queryKey: ["models", "taught"],
  queryFn: () => unwrap(api.GET("/api/teaching/models")),
});

export const requirementsQuery = queryOptions({
  queryKey: ["models", "requirements"],
  queryFn: () => unwrap(api.GET("/api/teaching/requirements")),
  staleTime: 0,
});

export const examplesQuery = queryOptions({
  queryKey: ["runs", "examples"],
  queryFn: () => unwrap(api.GET("/api/teaching/examples")),
});

export function useTaughtModels(): Schemas["TaughtModelList"] {
  return useSuspenseQuery(taughtModelsQuery).data;
}

/** Return the model in the URL. */
export function useTaughtModel(): TaughtModel {
  const { modelName = "" } = useParams();
  const model = useTaughtModels().items.find(({ name }) => name === modelName);
  if (!model) throw new ApiError({ code: "model_not_found", params: { model: modelName } });
  return model;
}

/** Return a function that gives the display name of a class of any model. */
export function useModelClassNames(): (label: string) => string {
  const { data: models } = useSuspenseQuery(modelsQuery);
  const language = useLanguage();
  return (label) => models.map(({ classes }) => classes[label]?.[language]).find(Boolean) ?? label;
}

export function useActivateModel() {
  const { active_model } = useTaughtModels();
  return useMutation({
    mutationFn: (model: string) =>
      unwrap(
        api.POST("/api/teaching/active-model", { body: { model, expected_model: active_model } }),
      ),
    onSuccess: (_, model) => showToast(getMessages(messages).activated(formatModelName(model))),
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["models"] }),
  });
}

export function formatModelName(modelId: string): string {
  return modelId.replace(/^models\//, "");
}

export function buildModelPath(name: string, tab = ""): string {
  return `/teaching/${encodeURIComponent(name)}${tab && `/${tab}`}`;
}
