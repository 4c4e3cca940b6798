/** How to probe a live server. The values are as the user typed them, and not yet validated. */
export interface ProbeOptions {
  model?: string;
  protocol?: string;
  apiKey?: string;
  googleCredentials?: string;
  save?: string;
  timeout?: string;
}

export const DEFAULT_TIMEOUT_SECONDS = 120;
