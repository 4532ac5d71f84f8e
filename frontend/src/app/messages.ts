import { defineMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";

export const messages = defineMessages({
  en: {
    mainNavigation: "Main navigation",
    runNavigation: "Views of this flight",
    skipToContent: "Skip to the content",
    switchLanguage: "Switch to Chinese",
    otherLanguage: "中文",
    theme: "Theme",
    themes: { system: "Auto", light: "Light", dark: "Dark" },
    reviewerName: "Your name",
    reviewerHint: "Your decisions are signed with it, in every tab of this browser.",
    disconnected: "The server does not answer. Reconnecting…",
    pageNotFound: "This page does not exist",
    goHome: "Go to the start page",
    reviewedCount: (done: number, total: number) =>
      `${formatCount(done)} of ${formatCount(total)} reviewed`,
    unreadCount: (count: number) => `${formatCount(count)} not inspected`,
  },
  zh: {
    mainNavigation: "主导航",
    runNavigation: "本架次的视图",
    skipToContent: "跳到正文",
    switchLanguage: "切换到英文",
    otherLanguage: "English",
    theme: "主题",
    themes: { system: "自动", light: "浅色", dark: "深色" },
    reviewerName: "您的姓名",
    reviewerHint: "复核结果将以此署名，对本浏览器的所有标签页生效。",
    disconnected: "服务器没有响应，正在重新连接…",
    pageNotFound: "页面不存在",
    goHome: "返回首页",
    reviewedCount: (done, total) => `已复核 ${formatCount(done)} / ${formatCount(total)}`,
    unreadCount: (count) => `${formatCount(count)} 个未能检查`,
  },
});
