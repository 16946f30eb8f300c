import { homedir } from "node:os";
import { resolve } from "node:path";
import { z } from "zod";
import type { ClusterSource } from "../cluster/open.js";
import { list } from "./fields.js";

/** With none of these, the cluster is the one that kubectl would use. */
export interface ClusterEntry {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly inCluster?: boolean;
  readonly file?: readonly string[];
}

/** Paths are taken from `folder`, where the config file is. */
export function clusterEntry(folder: string): z.ZodType<ClusterEntry> {
  const path = z
    .string()
    .min(1)
    .transform((typed) => resolve(folder, typed.replace(/^~(?=\/)/, homedir())));
  return z
    .strictObject({
      kubeconfig: path.optional(),
      context: z.string().min(1).optional(),
      inCluster: z.boolean().optional(),
      file: list(path).optional(),
    })
    .refine(
      (entry) => [entry.kubeconfig ?? entry.context, entry.inCluster, entry.file].filter(Boolean).length <= 1,
      "give only one of: kubeconfig and context, inCluster, or file",
    );
}

export function clusterSource(name: string, { file, ...credentials }: ClusterEntry): ClusterSource {
  return { name, ...credentials, files: file };
}
