import { execFileSync } from "node:child_process";

/** Tests run the built command, so it must match the source. Types are `npm run typecheck`'s job. */
export default function build(): void {
  execFileSync("npm", ["run", "--silent", "build", "--", "--noCheck"], { stdio: "inherit" });
}
