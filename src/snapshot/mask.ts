const MASK = "***";
const MAX_MESSAGE_LENGTH = 4000;

/** Every repeat is bounded or starts at a fixed prefix, so no message is slow to mask. */
const CREDENTIALS: readonly (readonly [RegExp, string])[] = [
  [/(:\/\/)[^\s/"']{1,1000}@/g, `$1${MASK}@`],
  [/\b(Bearer|Basic)\s+(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{8,}/gi, `$1 ${MASK}`],
  [/\beyJ[\w-]{8,}(?:\.[\w-]+){0,2}/g, MASK],
  [/\b(?:xox[a-z]-|xapp-|gh[pousr]_|github_pat_|glpat-)[\w-]{8,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g, MASK],
  [/(hooks\.slack\.com\/)[^\s"']+/g, `$1${MASK}`],
  [
    /((?:password|passwd|pwd|secret|token|credential|signature|\bsig|[_-]key|apikey|accesskey)s?=)(?:"[^"]*"|'[^']*'|[^\s&"',;]+)/gi,
    `$1${MASK}`,
  ],
  [/((?:password|passwd|secret|token|api_?key|"auth)\\?"\s?:\s?\\?")[^"\\]+/gi, `$1${MASK}`],
  // A scheduler's message spells a taint as {key: value}.
  [/((?<!taint \{\S{0,320})\b(?:password|passwd|api[_-]?key): |--(?:password|token) )[^\s,;]+/gi, `$1${MASK}`],
  // Runtimes quote the whole variable when they refuse one.
  [/(environment variable[^=]{0,200}=)[\s\S]+/gi, `$1${MASK}`],
  [/-----BEGIN [A-Z ]{0,20}PRIVATE KEY[\s\S]*/g, MASK],
];

/** Hides credentials in free text from a cluster, before it can reach a message, a log or Redis. */
export function maskCredentials(message: string): string {
  return CREDENTIALS.reduce((text, [pattern, to]) => text.replace(pattern, to), message.slice(0, MAX_MESSAGE_LENGTH));
}
