export const ANTHROPIC_HOST = /^api\.anthropic\.com$/;

export const GEMINI_HOST = /^generativelanguage\.googleapis\.com$/;

/** Matches Vertex's global, regional and multi-regional hosts. */
export const VERTEX_HOST = /(^|-)aiplatform\.(\w+\.rep\.)?googleapis\.com$/;

export const BEDROCK_MANTLE_HOST = /^bedrock-mantle\.[\w-]+\.api\.aws$/;

export const BEDROCK_RUNTIME_HOST = /^bedrock-runtime(-fips)?\.[\w-]+\.(amazonaws\.com|api\.aws)$/;
