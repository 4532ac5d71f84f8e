import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";
import { type Photo, useRunId } from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { createPhotoQuery } from "../state/snapshot";

export const PAGE_SIZE = 200;

const FILTER_QUERIES: Record<string, object> = {
  bare: { has_findings: false },
  unchecked: { is_checked: false },
  flawed: { has_quality_issues: true },
};

/** Return `photos` with `current`, which stays at `index` even if it no longer matches the filter. */
export function retainPhoto(photos: Photo[], current: Photo | undefined, index: number): Photo[] {
  if (!current) return photos;
  const listedIndex = photos.findIndex(({ number }) => number === current.number);
  return listedIndex >= 0 ? photos.with(listedIndex, current) : photos.toSpliced(index, 0, current);
}

/** Return the page of photos and the current photo that the URL selects. */
export function usePhotoPage() {
  const runId = useRunId();
  const [parameters, updateSearch] = useSearchState();
  const towerId = parameters.get("tower") ?? "";
  const filter = parameters.get("show") ?? "";
  const requestedNumber = Number(parameters.get("photo")) || undefined;
  const offset = parameters.has("offset") ? Number(parameters.get("offset")) : undefined;

  function createPageQuery(position: { offset?: number; around?: number }) {
    const query = {
      tower_id: towerId || undefined,
      ...FILTER_QUERIES[filter],
      ...position,
      limit: PAGE_SIZE,
    };
    return queryOptions({
      queryKey: ["run", runId, "photos", query],
      queryFn: () =>
        unwrap(
          api.GET("/api/runs/{run_id}/photos", { params: { path: { run_id: runId }, query } }),
        ),
    });
  }

  const pageQuery = useQuery({
    ...createPageQuery(
      offset === undefined && requestedNumber
        ? { around: requestedNumber }
        : { offset: offset ?? 0 },
    ),
    placeholderData: requestedNumber ? keepPreviousData : undefined,
  });
  const page = pageQuery.data;
  const listed = page?.items ?? [];
  const number =
    requestedNumber ?? (listed.find(({ is_checked }) => !is_checked) ?? listed[0])?.number;
  const { data: details } = useQuery({
    ...createPhotoQuery(runId, number ?? 0),
    enabled: number !== undefined,
  });
  const current: Photo | undefined = details ?? listed.find((photo) => photo.number === number);

  const [lastIndex, setLastIndex] = useState(0);
  const photos = retainPhoto(listed, current, lastIndex);
  const index = current ? photos.indexOf(current) : -1;
  if (index >= 0 && index !== lastIndex) setLastIndex(index);

  function showPhoto(photo: Photo, pageOffset = page?.offset): void {
    updateSearch({ photo: photo.number, offset: pageOffset, finding: null }, { replace: true });
  }

  /** Go to the next or previous page, and return whether there is one. */
  async function turnPage(step: number): Promise<boolean> {
    const nextOffset = (page?.offset ?? 0) + step * PAGE_SIZE;
    if (!page || nextOffset < 0 || nextOffset >= page.total) return false;
    const { items }: Schemas["PhotoList"] = await queryClient.fetchQuery(
      createPageQuery({ offset: nextOffset }),
    );
    const photo = items.at(step > 0 ? 0 : -1);
    if (photo) showPhoto(photo, nextOffset);
    return photo !== undefined;
  }

  /** Go to the next or previous photo, and return whether there is one. */
  async function stepBy(step: number): Promise<boolean> {
    const neighbor = photos[index + step];
    if (!neighbor) return turnPage(step);
    showPhoto(neighbor);
    return true;
  }

  return {
    pageQuery,
    towerId,
    filter,
    photos,
    index,
    current,
    details,
    isPinned: requestedNumber !== undefined,
    showPhoto,
    turnPage,
    stepBy,
  };
}
