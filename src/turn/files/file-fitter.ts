/** Gives files the form that one upstream takes. `backends/accepted/fit-file.ts` implements it. */
export interface FileFitter {
  /** Whether the upstream may take files, and so may fetch a URL or know an id of its own. */
  takesFiles: boolean;
  fit(file: InlineFile | UploadedFile, options: FitOptions): Promise<FileForm>;
}

export interface InlineFile {
  filename: string;
  /** A data URL, or bare base64. */
  data: string;
}

export interface UploadedFile {
  filename: string;
  id: string;
  /** The client gave it as an `input_image`. */
  isImage: boolean;
  /** Is called only if the file's text is not known already. */
  load(): Promise<Buffer>;
}

export interface FitOptions {
  tenant: string;
  signal: AbortSignal;
  /** The upstream has refused the files themselves, so it is to get their text. */
  needsText: boolean;
}

export type FileForm =
  | { type: "unchanged" }
  | { type: "text"; text: string }
  | { type: "image"; url: string }
  | { type: "file"; url: string; filename: string }
  /** `reason` is one or more sentences for the user. */
  | { type: "unreadable"; reason: string };
